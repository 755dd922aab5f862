package qptrace

import (
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/rackvane/rackvane/internal/text/sheet"
)

func readAll(text string) (accesses []Access, unordered int, err error) {
	r, err := NewReader(strings.NewReader(text))
	for err == nil {
		var a Access
		if a, err = r.Read(); err == nil {
			accesses = append(accesses, a)
		}
	}
	if errors.Is(err, io.EOF) {
		return accesses, r.Unordered(), nil
	}
	return nil, 0, err
}

const clean = "time_us,service,qp\n0,train,17\n5,store,1000\n"

func forms() map[string]string {
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(clean, ",", "\t"))
	return map[string]string{
		"clean":        clean,
		"BOM and CRLF": "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR":           strings.ReplaceAll(clean, "\n", "\r"),
		"UTF-16":       utf16,
		"semicolons":   "sep=;\nQP;Time (us);SERVICE;Note\n;;;\n17,00;0,0;train;a,b\n\n1000;5;store;\n;;;",
		"thousands":    "time_us;service;qp\n999;train;17\n1.000;store;1.000\n",
		"spaced":       "time_us,service,qp\n0,train,17\n\"1,000,000\",store,1\u00a0000\n",
		"title":        "A \"trace\", of Monday\n\n" + clean,
		"quoted":       "\"time_us\", \"service\", \"qp\"\n\"0\", \"train\", \"0x11\"\n5e0 , store , 1000.0,,",
		"joined":       "time_us,service,qp\n0,train,17\n# later\ntime_us,service,qp\n5,store,1000\n",
	}
}

func TestFormsOfOneTrace(t *testing.T) {
	want := []Access{{Service: "train", QP: 17}, {Service: "store", QP: 1000}}
	for name, text := range forms() {
		if got, unordered, err := readAll(text); err != nil || unordered != 0 || !slices.Equal(got, want) {
			t.Errorf("%s: got %v, unordered at %d, %v", name, got, unordered, err)
		}
	}
}

func TestBadRowIsNamed(t *testing.T) {
	for row, want := range map[string]string{
		"9,a,x":                              `line 6: qp "x"`,
		"9,a,-1":                             `line 6: qp "-1"`,
		"9,a,1.500":                          "plain digits",
		"#N/A,a,1":                           "line 6: time_us",
		"9,a,4294967296":                     "line 6: qp",
		"9,a,1,000":                          "line 6: 4 fields",
		"soon,a,1":                           `line 6: time_us "soon"`,
		"NaN,a,1":                            "line 6: time_us",
		"9,,1":                               "line 6: service is missing",
		"9,a":                                "line 6: qp is missing",
		"9,\"a,1\n10,b,2":                    "line 6: extraneous or missing",
		strings.Repeat("9", sheet.MaxLine+1): "line 6: longer than",
	} {
		_, _, err := readAll("title\r\n" + clean + "\r\n" + row)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.20q: got %v, want %s", row, err, want)
		}
	}
	for _, text := range []string{"", "0,a,1\n", "time_us,qp\n0,1\n"} {
		if _, _, err := readAll(text); err == nil || !strings.Contains(err.Error(), "no header") {
			t.Errorf("%q: got %v", text, err)
		}
	}
}

func TestAmbiguousNumberIsRefused(t *testing.T) {
	if got, _, err := readAll("time_us,service,qp\n0,a,17.000\n"); err == nil {
		t.Errorf("17 or 17000 was read as %v", got)
	}
}

func TestTimeGoingBackIsReported(t *testing.T) {
	if got, unordered, err := readAll(clean + "4,a,1\n3,a,2\n"); len(got) != 4 || unordered != 4 || err != nil {
		t.Errorf("got %v, unordered at %d, %v", got, unordered, err)
	}
}

func TestWrittenNamesStayText(t *testing.T) {
	want := []Access{{Service: "=1+1", QP: 1}, {Service: `a,"b"`, QP: 2}, {Service: "'c", QP: 3}}
	var text strings.Builder
	w := NewWriter(&text)
	for _, a := range want {
		if err := w.Write(7, a); err != nil {
			t.Fatal(err)
		}
	}
	if err := w.Flush(); err != nil {
		t.Fatal(err)
	}
	if got, _, err := readAll(text.String()); err != nil || !slices.Equal(got, want) || strings.Contains(text.String(), ",=") {
		t.Errorf("%q was read as %v, %v", text.String(), got, err)
	}
}

func FuzzReader(f *testing.F) {
	for _, text := range forms() {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if got, _, _ := readAll(text); len(got) > len(text)/5 {
			t.Errorf("%d accesses from %d bytes", len(got), len(text))
		}
	})
}
