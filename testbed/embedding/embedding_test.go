// Package embedding checks what a program outside this module needs to run a role.
package embedding

import (
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/agent"
	"github.com/rackvane/rackvane/collector"
	"github.com/rackvane/rackvane/internal/testenv"
)

func TestEverySettingHasAPublicType(t *testing.T) {
	public := reflect.TypeFor[rackvane.Common]().PkgPath()

	var check func(path string, of reflect.Type)
	checkFields := func(path string, of reflect.Type) {
		for field := range of.Fields() {
			if field.Tag.Get("mapstructure") != "-" {
				check(path+"."+field.Name, field.Type)
			}
		}
	}
	check = func(path string, of reflect.Type) {
		if home := of.PkgPath(); home != "" && home != "time" && home != public {
			t.Errorf("%s is of the type %v; declare it in the package rackvane", path, of)
		}
		switch of.Kind() {
		case reflect.Struct:
			checkFields(path, of)
		case reflect.Pointer, reflect.Slice, reflect.Map:
			check(path, of.Elem())
		}
	}

	checkFields("agent.Config", reflect.TypeFor[agent.Config]())
	checkFields("collector.Config", reflect.TypeFor[collector.Config]())
}

func TestTheManualShowsTheCompiledExample(t *testing.T) {
	read := func(elem ...string) string {
		content, err := os.ReadFile(testenv.Repo(elem...))
		if err != nil {
			t.Fatal(err)
		}
		return strings.Join(strings.Fields(string(content)), " ")
	}

	_, shown, _ := strings.Cut(read("docs", "embedding.md"), "```go")
	shown, _, _ = strings.Cut(shown, "```")
	if shown == "" || !strings.Contains(read("agent", "example_test.go"), shown) {
		t.Error("the code in docs/embedding.md is not that of agent/example_test.go")
	}
}
