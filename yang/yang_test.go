package yang_test

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/openconfig/ygot/ygot"
	"pgregory.net/rapid"

	"github.com/rackvane/rackvane/internal/testenv"
	"github.com/rackvane/rackvane/internal/testenv/fixture"
	"github.com/rackvane/rackvane/yang"
)

func TestYanglint(t *testing.T) {
	files, _ := filepath.Glob("modules/*.yang")
	output, err := exec.Command(testenv.Program(t, "yanglint"), append([]string{"-p", "modules"}, files...)...).CombinedOutput()
	if err != nil || len(output) > 0 {
		t.Errorf("%v\n%s", err, output)
	}
}

// The plain accessors must show each row as ygot's reflection does.
func TestDescriptorsAgreeWithYgot(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		for table := range yang.Tables() {
			row := fixture.Row(t, table)
			leaves, err := ygot.ConstructIETFJSON(row, &ygot.RFC7951JSONConfig{})
			if err != nil {
				t.Fatal(err)
			}
			rebuilt := table.New()
			for name, leaf := range leaves {
				text, isText := leaf.(string)
				if !isText {
					encoded, _ := json.Marshal(leaf)
					text = string(encoded)
				}
				v, err := table.Column(name).Parse(text)
				if err != nil || table.Column(name).Format(v) != text {
					t.Fatalf("%s/%s: %q is read as %v, %v", table.Path(), name, text, v, err)
				}
				table.Column(name).Set(rebuilt, v)
			}
			if !table.Equal(row, rebuilt) || yang.TableOf(row) != table {
				t.Fatalf("got %s, want %s", fixture.Describe(rebuilt), fixture.Describe(row))
			}
		}
	})
}

func TestParseRefusals(t *testing.T) {
	local := yang.Find("compute", "local")
	for _, c := range [][3]string{
		{"offer", "yes", "true or false"},
		{"state", "idle", "one of forwarding, reserved, serving, fault"},
		{"general-max", "-1", "an unsigned whole number"},
		{"general-max", "4294967296", "a number below 2^32"},
	} {
		want := fmt.Sprintf("/compute/local/%s must be %s", c[0], c[2])
		if _, err := local.Column(c[0]).Parse(c[1]); err == nil || err.Error() != want {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
