package answer

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"
)

func FuzzJSONIsIndentedAsByTheStandardLibrary(f *testing.F) {
	for _, seed := range []string{
		`null`, `{`, `-1.5e30`, `""`, `[]`, `{}`, `[[],{},[[{}]],""]`,
		`{"a":{"b":[1,true,{"c":null}],"d":[]},"{":"}","e\\":"\",: [<\u2028>\\\\"}`,
		`[` + strings.Repeat(`{"name":"gpu01"},`, 10_000) + `"` + strings.Repeat("long", 100_000) + `"]`,
	} {
		f.Add([]byte(seed))
	}

	f.Fuzz(func(t *testing.T, text []byte) {
		var want, got bytes.Buffer
		encoder := json.NewEncoder(&want)
		encoder.SetIndent("", "  ")
		refusal := encoder.Encode(json.RawMessage(text))

		err := WriteJSON(&got, json.RawMessage(text))
		if (err != nil) != (refusal != nil) || got.String() != want.String() {
			t.Errorf("got %v:\n%.500s\nwant %v:\n%.500s", err, &got, refusal, &want)
		}
	})
}
