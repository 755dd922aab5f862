package grant

import "testing"

func TestParseSize(t *testing.T) {
	for typed, want := range map[string]uint64{
		"": 0, "512": 512, "512B": 512, "4Ki": 4 << 10, "4k": 4000, "512MiB": 512 << 20,
		"16GiB": 16 << 30, "16GB": 16e9, "16G": 16e9, " 1.5 tib ": 3 << 39, "1.5 TB": 1.5e12, "20000TiB": 20000 << 40,
	} {
		if got, err := ParseSize(typed); err != nil || got != want {
			t.Errorf("%q is %d, %v; want %d", typed, got, err, want)
		}
	}

	for _, typed := range []string{" ", "GiB", "-1", "1e9", "1,5TB", "16 gigs", "1EiB", "99999999999TB"} {
		if got, err := ParseSize(typed); err == nil {
			t.Errorf("%q is taken for %d", typed, got)
		}
	}
}
