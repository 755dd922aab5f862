package auth_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rackvane/rackvane/internal/process/auth"
)

func TestPasswordFiles(t *testing.T) {
	for name, c := range map[string]struct{ content, refusal string }{
		"bare":                    {content: "pw"},
		"blank lines":             {content: "\npw\n\n"},
		"UTF-8 with a mark":       {content: "\ufeffpw\r\n"},
		"UTF-16":                  {content: "\xff\xfep\x00w\x00\r\x00\n\x00", refusal: "UTF-16"},
		"UTF-16, big-endian":      {content: "\xfe\xff\x00p\x00w", refusal: "UTF-16"},
		"UTF-16 without a mark":   {content: "p\x00w\x00", refusal: "UTF-16"},
		"UTF-16 without any zero": {content: "\xff\xfe\x3f\x04\x32\x04", refusal: "UTF-16"},
		"a comment":               {content: "# for the NMS\npw\n", refusal: "several lines"},
		"only a mark":             {content: "\ufeff\r\n", refusal: "empty"},
	} {
		file := filepath.Join(t.TempDir(), "password")
		if err := os.WriteFile(file, []byte(c.content), 0o600); err != nil {
			t.Fatal(err)
		}

		got, err := auth.Password("", file)
		if c.refusal == "" && (got != "pw" || err != nil) {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
		if c.refusal != "" && (err == nil || !strings.Contains(err.Error(), c.refusal)) {
			t.Errorf("%s: got %v, want %q", name, err, c.refusal)
		}
	}
}
