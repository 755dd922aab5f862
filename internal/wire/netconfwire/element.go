package netconfwire

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/rackvane/rackvane/yang"
)

// The limits of one parsed element: a request, or a row of a reply.
const (
	MaxDepth      = 32
	MaxElements   = 50_000
	maxAttributes = 64 // On each element.
)

// An Element is a piece of parsed XML, with its prefixes resolved.
type Element struct {
	xml.StartElement
	Text     string
	Children []*Element
}

// Is reports whether the element has a name. An element that states no namespace
// of its own, and so has none or the envelope's, matches every module.
func (e *Element) Is(module *yang.Module, name string) bool {
	return e.Name.Local == name && (e.Name.Space == module.Namespace || e.Name.Space == "" || e.Name.Space == Base.Namespace)
}

// Child returns the first child that has a name, or nil.
func (e *Element) Child(module *yang.Module, name string) *Element {
	if e != nil {
		for _, child := range e.Children {
			if child.Is(module, name) {
				return child
			}
		}
	}
	return nil
}

// Word returns the text without the space around it, or "" for a nil element.
func (e *Element) Word() string {
	if e == nil {
		return ""
	}
	return strings.TrimSpace(e.Text)
}

// Attribute returns the value of an attribute of NETCONF's, qualified or not.
func (e *Element) Attribute(name string) (string, bool) {
	for _, a := range e.Attr {
		if IsAttribute(a, name) {
			return a.Value, true
		}
	}
	return "", false
}

// IsAttribute reports whether a is NETCONF's attribute of that name.
func IsAttribute(a xml.Attr, name string) bool {
	return a.Name.Local == name && (a.Name.Space == "" || a.Name.Space == Base.Namespace)
}

// IsDeclaration reports whether an attribute only declares a namespace.
func IsDeclaration(a xml.Attr) bool {
	return a.Name.Space == "xmlns" || a.Name == xml.Name{Local: "xmlns"}
}

// Value reads the element as a leaf. Space counts only in a string.
func (e *Element) Value(column *yang.Column) (yang.Value, error) {
	switch {
	case len(e.Children) > 0:
		return yang.Value{}, fmt.Errorf("%s is a leaf, and holds no elements", column.Path())
	case column.Kind == yang.String:
		return column.Parse(e.Text)
	}
	return column.Parse(e.Word())
}

// Parse reads a whole message. Beside an error, which is an *Error, it returns
// the root as far as it was read, if at all.
func Parse(message []byte) (*Element, error) {
	p := NewParser(bytes.NewReader(message))
	start, err := p.Root()
	if err != nil {
		return nil, err
	}
	root, err := p.Element(start)
	if err == nil {
		err = p.End()
	}
	return root, err
}

// A Parser reads a message piece by piece.
type Parser struct {
	decoder  *xml.Decoder
	elements int // In the element being read.
}

// NewParser returns a parser of one message.
func NewParser(message io.Reader) *Parser { return &Parser{decoder: xml.NewDecoder(message)} }

// Root returns the message's first tag.
func (p *Parser) Root() (xml.StartElement, error) {
	start, found, err := p.Next()
	if err == nil && !found {
		err = malformed("the message holds no element")
	}
	return start, err
}

// End checks that nothing follows the root.
func (p *Parser) End() error {
	_, found, err := p.Next()
	if found {
		return malformed("the message has a second root element")
	}
	return err
}

// Next returns the opening tag of the present element's next child, if it has one.
func (p *Parser) Next() (start xml.StartElement, found bool, err error) {
	var between []byte
	start, found, err = p.next(&between)
	if err == nil && len(bytes.TrimSpace(bytes.TrimPrefix(between, []byte("\ufeff")))) > 0 {
		return xml.StartElement{}, false, malformed("there is text where an element should be")
	}
	return start, found, err
}

// Element reads the rest of the element that start opened.
func (p *Parser) Element(start xml.StartElement) (*Element, error) {
	p.elements = 0
	e := &Element{StartElement: start}
	return e, p.fill(e, 1)
}

// Skip passes over the rest of the present element.
func (p *Parser) Skip() error {
	var content []byte
	for depth := 1; depth > 0; content = content[:0] {
		_, opened, err := p.next(&content)
		switch {
		case err != nil:
			return err
		case !opened:
			depth--
		case depth == MaxDepth:
			return tooBig()
		default:
			depth++
		}
	}
	return nil
}

func tooBig() error {
	return Errorf(RPCLayer, "too-big", "at most %d elements, %d deep, are taken; send less at once", MaxElements, MaxDepth)
}

func (p *Parser) fill(e *Element, depth int) error {
	p.elements++
	if depth > MaxDepth || p.elements > MaxElements {
		return tooBig()
	}

	var content []byte
	for {
		start, found, err := p.next(&content)
		if err != nil || !found {
			e.Text = string(content)
			return err
		}

		child := &Element{StartElement: start}
		e.Children = append(e.Children, child)
		if err := p.fill(child, depth+1); err != nil {
			return err
		}
	}
}

// next reads up to the next tag, and appends the text before it to content.
func (p *Parser) next(content *[]byte) (_ xml.StartElement, found bool, _ error) {
	for {
		token, err := p.decoder.Token()
		if err != nil {
			return xml.StartElement{}, false, p.explain(err)
		}
		switch token := token.(type) {
		case xml.StartElement:
			if err := checkAttributes(token.Attr); err != nil {
				return xml.StartElement{}, false, err
			}
			return token, true, nil
		case xml.EndElement:
			return xml.StartElement{}, false, nil
		case xml.CharData:
			*content = append(*content, token...)
		case xml.Directive:
			return xml.StartElement{}, false, malformed("NETCONF allows no document type declaration")
		}
	}
}

// explain leaves out the decoder's own words, which may quote a secret.
func (p *Parser) explain(err error) error {
	switch {
	case errors.Is(err, io.EOF):
		return nil
	case errors.Is(err, ErrTooBig), errors.Is(err, ErrBadChunk), errors.Is(err, io.ErrUnexpectedEOF):
		return err
	}
	line, column := p.decoder.InputPos()
	return malformed("not well-formed XML 1.0 in UTF-8, at line %d, column %d", line, column)
}

func checkAttributes(attributes []xml.Attr) error {
	if len(attributes) > maxAttributes {
		return Errorf(RPCLayer, "too-big", "an element may have at most %d attributes", maxAttributes)
	}
	for i, a := range attributes {
		for _, earlier := range attributes[:i] {
			if a.Name == earlier.Name {
				return malformed("attribute %q is given twice", a.Name.Local)
			}
		}
	}
	return nil
}

func malformed(format string, args ...any) error {
	return Errorf(RPCLayer, "malformed-message", format, args...)
}
