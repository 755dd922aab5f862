package backend

import (
	"regexp"
	"testing"
)

// Whatever a handle says, only an address and a port reach the kernel's options.
func FuzzNVMeHandle(f *testing.F) {
	for _, seed := range []string{
		"10.9.0.1:4420 dhchap", "[fd00::1]:4420 open", "10.9.0.1:4420,nqn=x dhchap", "[fd00::1%a,nqn=x]:4420 open",
	} {
		f.Add(seed)
	}
	plain := regexp.MustCompile(`^[0-9a-f.:]+$`)
	f.Fuzz(func(t *testing.T, s string) {
		handle, ok := parseNVMeHandle(s)
		if !ok {
			return
		}
		if again, _ := parseNVMeHandle(handle.String()); again != handle || !plain.MatchString(handle.at.Addr().String()) {
			t.Errorf("%q was read as %v", s, handle)
		}
	})
}
