package bytesize

import "testing"

func TestSpellings(t *testing.T) {
	for text, want := range map[string]uint64{
		"": 0, "4096": 4096, "16GiB": 16 << 30, "16 gib": 16 << 30, "16Gi": 16 << 30, "1.5TiB": 3 << 39, "16GB": 16e9, "2k": 2000,
	} {
		if got, err := Parse(text); got != want || err != nil {
			t.Errorf("%q is %d, %v; want %d", text, got, err, want)
		}
	}
	for _, text := range []string{"-1", "1,5GiB", "GiB", "99999999999TiB"} {
		if got, err := Parse(text); err == nil {
			t.Errorf("%q is %d; want an error", text, got)
		}
	}
}

func FuzzSpellings(f *testing.F) {
	f.Add("16GiB")
	f.Add("1.5 T")
	f.Fuzz(func(t *testing.T, s string) {
		if size, err := Parse(s); err == nil && size > 1<<60 {
			t.Errorf("%q is %d bytes", s, size)
		}
	})
}
