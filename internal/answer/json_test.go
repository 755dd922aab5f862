package answer

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"
)

func FuzzJSONIsIndentedAsByTheStandardLibrary(f *testing.F) {
	for _, seed := range []string{
		`null`, `-1.5e30`, `""`, `[]`, `{}`, `[[],{},[[{}]],""]`,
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

		encoded, err := EncodeJSON(json.RawMessage(text))
		if (err != nil) != (refusal != nil) {
			t.Fatalf("got %v, want %v", err, refusal)
		}
		if err != nil {
			return
		}

		if err := encoded.Write(&got); err != nil || got.String() != want.String() || encoded.Len() != want.Len() {
			t.Errorf("got %d bytes, %v:\n%.500s\nwant %d:\n%.500s", encoded.Len(), err, &got, want.Len(), &want)
		}
	})
}
