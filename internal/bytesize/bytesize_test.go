package bytesize

import "testing"

func TestParse(t *testing.T) {
	for typed, want := range map[string]string{
		"": "0B", "512": "512B", "16GiB": "16GiB", "1.5 tib": "1.5TiB", "1GB": "953.7MiB", "4Ki": "4KiB", "20000TiB": "20000TiB",
	} {
		if size, err := Parse(typed); err != nil || Format(size) != want {
			t.Errorf("%q is %s, %v; want %s", typed, Format(size), err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{"16GiB", "-1", "1e9", "99999999999TB"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, typed string) {
		size, err := Parse(typed)
		if err != nil || size > 1<<59 {
			return
		}
		if again, err := Parse(Format(size)); err != nil || max(again, size)-min(again, size) > size/10 {
			t.Errorf("%d is written %s, and read back as %d, %v", size, Format(size), again, err)
		}
	})
}
