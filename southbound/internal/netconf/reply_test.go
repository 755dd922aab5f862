package netconf

import (
	"strings"
	"testing"

	"github.com/rackvane/rackvane/internal/testenv/fixture"
	"github.com/rackvane/rackvane/internal/text"
	wire "github.com/rackvane/rackvane/internal/wire/netconfwire"
	"github.com/rackvane/rackvane/yang"
)

func replyOf(content string) string {
	return `<rpc-reply message-id="1" xmlns="` + wire.Base.Namespace + `">` + content + `</rpc-reply>`
}

func topology(rows string) string {
	return replyOf(`<data><topology xmlns="urn:rackvane:topology">` + rows + `</topology></data>`)
}

var laterRelease = topology(`<future><a><b/></a></future>
	<node><id>n</id><name>a&#x9b;&#10;b</name><state>hibernating</state><colour>red</colour><domain xmlns="urn:other">x</domain></node>`)

func TestWhatALaterReleaseAddsIsPassedOver(t *testing.T) {
	r, err := readMessage(strings.NewReader(laterRelease))
	if err != nil {
		t.Fatal(err)
	}
	if err := fixture.Same(fixture.Snapshot(&yang.TopologyNode{Id: new("n"), Name: new("a\ufffd b")}), r.rows); err != nil {
		t.Error(err)
	}
}

var badReplies = []string{
	"", "<hello/>", replyOf(""),
	strings.TrimSuffix(topology("<node><id>n</id></node>"), "</rpc-reply>"),
	topology("<node><name>keyless</name></node>"),
	topology("<node><id>n</id><graphics-max>-1</graphics-max></node>"),
	topology("<node><id>" + strings.Repeat("n", 97) + "</id></node>"),
	topology(strings.Repeat("<a>", 40) + strings.Repeat("</a>", 40)),
}

func TestBadRepliesAreErrors(t *testing.T) {
	for _, message := range badReplies {
		if _, err := readMessage(strings.NewReader(message)); err == nil {
			t.Errorf("took %s", message)
		}
	}
}

// FuzzReply requires that whatever is taken is fit for a store.
func FuzzReply(f *testing.F) {
	for _, seed := range append(badReplies, laterRelease, replyOf("<rpc-error><error-tag>in-use</error-tag></rpc-error>"), "<notification><a/></notification>") {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, message string) {
		r, _ := readMessage(strings.NewReader(message))
		for table := range yang.Tables() {
			for _, row := range r.rows.Rows(table) {
				for _, column := range table.Columns {
					if v, ok := column.Get(row); ok && (column.Secret || column.Check(v) != nil || (column.Kind == yang.String && text.Clean(v.Text) != v.Text)) {
						t.Fatalf("%s is %+v", column.Path(), v)
					}
				}
			}
		}
	})
}
