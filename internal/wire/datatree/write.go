package datatree

import (
	"bytes"
	"cmp"
	"encoding/json"
	"encoding/xml"
	"fmt"
	"io"
	"slices"
	"unicode/utf8"

	"github.com/rackvane/rackvane/yang"
)

const pieceBytes = 32 << 10

// A writer hands its output on in pieces, and keeps the first error.
type writer struct {
	to      io.Writer
	pending bytes.Buffer
	scratch []byte
	err     error
}

func (w *writer) put(parts ...string) {
	for _, part := range parts {
		w.pending.WriteString(part)
	}
}

// flush writes what is pending if that is at least so many bytes, and reports
// whether all is well.
func (w *writer) flush(least int) bool {
	if w.err == nil && w.pending.Len() >= least {
		_, w.err = w.pending.WriteTo(w.to)
	}
	return w.err == nil
}

// WriteXML writes a node, which must have its Module, as in RFC 7950. A
// character that XML cannot carry becomes U+FFFD.
func WriteXML(to io.Writer, root Node) error {
	w := writer{to: to}
	w.xmlNode(&root, nil)
	w.flush(1)
	return w.err
}

func (w *writer) xmlNode(n *Node, parent *yang.Module) {
	if n.Kind != List {
		w.xmlElement(n, n.Members, parent)
		return
	}
	for members := range n.Entries {
		w.xmlElement(n, members, parent)
		if !w.flush(pieceBytes) {
			return
		}
	}
}

func (w *writer) xmlElement(n *Node, members []Node, parent *yang.Module) {
	module := cmp.Or(n.Module, parent)
	w.put("<", n.Name)
	if module != parent {
		w.put(` xmlns="`, module.Namespace, `"`)
	}
	for _, attribute := range n.Attributes {
		w.put(" ", attribute.Name, `="`)
		w.xmlText(attribute.Value)
		w.put(`"`)
	}

	if len(members) == 0 && n.Value == "" {
		w.put("/>")
		return
	}

	w.put(">")
	w.xmlText(n.Value)
	for i := range members {
		w.xmlNode(&members[i], module)
	}
	w.put("</", n.Name, ">")
}

// xmlText writes ASCII alone, since ncclient drops its session when a character
// lies across two of its reads.
func (w *writer) xmlText(s string) {
	start := w.pending.Len()
	w.scratch = append(w.scratch[:0], s...)
	_ = xml.EscapeText(&w.pending, w.scratch) // A buffer takes everything.
	escaped := w.pending.Bytes()[start:]
	if utf8.RuneCount(escaped) == len(escaped) {
		return
	}

	w.pending.Truncate(start)
	for _, r := range string(escaped) {
		if r < utf8.RuneSelf {
			w.pending.WriteRune(r)
		} else {
			fmt.Fprintf(&w.pending, "&#x%X;", r)
		}
	}
}

// WriteJSON writes a node, which must have its Module, as an RFC 7951 document.
func WriteJSON(to io.Writer, root Node) error {
	w := writer{to: to}
	w.jsonObject([]Node{root}, nil)
	w.flush(1)
	return w.err
}

// WriteJSONValue writes the value of a node, which must have its Module. The
// names of a container's members all carry their module's, as at the top of a document.
func WriteJSONValue(to io.Writer, n Node) error {
	w := writer{to: to}
	if n.Kind == Container {
		members := slices.Clone(n.Members)
		for i := range members {
			members[i].Module = cmp.Or(members[i].Module, n.Module)
		}
		w.jsonObject(members, nil)
	} else {
		w.jsonValue(&n, n.Module)
	}

	w.flush(1)
	return w.err
}

func (w *writer) jsonObject(members []Node, parent *yang.Module) {
	w.put("{")
	separator := ""
	for i := range members {
		n := &members[i]
		if n.IsEmptyList() {
			continue
		}

		module := cmp.Or(n.Module, parent)
		w.put(separator, `"`)
		if module != parent {
			w.put(module.Name, ":")
		}
		w.put(n.Name, `":`)
		w.jsonValue(n, module)
		separator = ","
	}
	w.put("}")
}

func (w *writer) jsonValue(n *Node, module *yang.Module) {
	switch n.Kind {
	case Text:
		quoted, _ := json.Marshal(n.Value) // Every string has an encoding.
		w.pending.Write(quoted)
	case Literal:
		w.put(n.Value)
	case Container:
		w.jsonObject(n.Members, module)
	case List:
		w.put("[")
		separator := ""
		for members := range n.Entries {
			w.put(separator)
			w.jsonObject(members, module)
			if !w.flush(pieceBytes) {
				return
			}
			separator = ","
		}
		w.put("]")
	}
}
