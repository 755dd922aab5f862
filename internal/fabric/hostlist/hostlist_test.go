package hostlist

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/rackvane/rackvane/internal/testenv"
)

func TestCompress(t *testing.T) {
	for names, want := range map[string]string{
		"gpu02 gpu01 gpu03 gpu07": "gpu[01-03,07]",
		"gpu9 gpu10 gpu11":        "gpu9,gpu[10-11]",
		"gpu01-ib gpu02-ib":       "gpu01-ib,gpu02-ib",
		"r1n1 r1n2 r2n1 42":       "42,r1n[1-2],r2n1",
	} {
		if got := Compress(strings.Fields(names)); got != want {
			t.Errorf("%s: got %s, want %s", names, got, want)
		}
	}
}

func TestExpandAsTyped(t *testing.T) {
	for list, want := range map[string]string{
		"gpu[01-02]-ib":            "gpu01-ib gpu02-ib",
		"gpu[1-2].example.net":     "gpu1.example.net gpu2.example.net",
		", gpu[1, 3 - 4],\r\nx, ,": "gpu1 gpu3 gpu4 x",
		"02:00:00:00:00:01,a":      "02:00:00:00:00:01 a",
	} {
		if got, err := Expand(list); err != nil || strings.Join(got, " ") != want {
			t.Errorf("%q: got %v, %v; want %s", list, got, err, want)
		}
	}
}

func TestExpandRefuses(t *testing.T) {
	for list, want := range map[string]string{
		", ,":                               "names no host",
		"gpu[1-2":                           "brackets",
		"gpu1-2]":                           "brackets",
		"gpu[[1]]":                          "no number",
		"gpu[]":                             "no number",
		"gpu[3-1]":                          "rising",
		"gpu[a-c]":                          "no number",
		"n[0-9223372036854775807]":          "more than",
		"n[1-100000],x":                     "more than",
		"a[1-999]b[1-999]c[1-999]":          "more than",
		"n[1-9]" + strings.Repeat("x", 255): "bytes long",
	} {
		_, err := Expand(list)
		if _, typed := errors.AsType[*Error](err); !typed || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", list, err, want)
		}
	}

	if names, err := Expand("n[1-100000]"); err != nil || len(names) != MaxNames {
		t.Errorf("at the limit: got %d names, %v", len(names), err)
	}
}

func TestExpandUndoesCompress(t *testing.T) {
	anyNames := rapid.SliceOfNDistinct(rapid.StringMatching(`(a|b1-)?[019]{1,3}x?`), 1, 30, rapid.ID)
	rapid.Check(t, func(t *rapid.T) {
		names := anyNames.Draw(t, "names")
		got, err := Expand(Compress(names))

		slices.Sort(names)
		slices.Sort(got)
		if err != nil || !slices.Equal(got, names) {
			t.Fatalf("got %v, %v", got, err)
		}
	})
}

func TestExpandsAsSlurmDoes(t *testing.T) {
	scontrol := testenv.Program(t, "scontrol")
	conf := filepath.Join(t.TempDir(), "slurm.conf")
	if err := os.WriteFile(conf, []byte("ClusterName=test\nSlurmctldHost=localhost\n"), 0o600); err != nil {
		t.Fatal(err)
	}

	for _, list := range []string{"gpu[01-03,07],login1", "n[8-11]", "n[098-101]", "r[1-2]n[01-02]", "a b,a", "[1-3]"} {
		show := exec.Command(scontrol, "show", "hostnames", list)
		show.Env = append(os.Environ(), "SLURM_CONF="+conf)
		output, err := show.Output()
		if err != nil {
			t.Fatal(err)
		}

		if got, err := Expand(list); err != nil || !slices.Equal(got, strings.Fields(string(output))) {
			t.Errorf("%s: got %v, %v; Slurm has %q", list, got, err, output)
		}
	}
}

func FuzzExpand(f *testing.F) {
	f.Add("r[1-2]n[01-03,7]x, y\u00a0z")
	f.Fuzz(func(t *testing.T, list string) {
		names, err := Expand(list)
		if (err == nil) == (len(names) == 0) || len(names) > MaxNames {
			t.Fatalf("got %d names, %v", len(names), err)
		}
	})
}
