package main

import (
	"embed"
	"fmt"
	"strings"
	"text/template"
)

//go:embed templates
var templateFiles embed.FS

var templates = template.Must(template.New("").Funcs(template.FuncMap{
	"wrap":    wrap,
	"quoted":  smiString,
	"objects": objectList,
	"join":    strings.Join,
	"replace": strings.ReplaceAll,
	"upper":   func(s string) string { return strings.ToUpper(s[:1]) + s[1:] },
}).ParseFS(templateFiles, "templates/*"))

func render(name string, s *schema) string {
	var out strings.Builder
	if err := templates.ExecuteTemplate(&out, name, s); err != nil {
		panic(err) // load has refused every schema that a template cannot show.
	}
	return out.String()
}

// wrap folds text into lines, each after the first starting with indent.
func wrap(indent, text string) string {
	const width = 68
	var out strings.Builder
	used := 0

	for word := range strings.FieldsSeq(text) {
		switch {
		case used > 0 && used+len(word) >= width:
			out.WriteString("\n" + indent)
			used = 0
		case used > 0:
			out.WriteByte(' ')
			used++
		}

		out.WriteString(word)
		used += len(word)
	}
	return out.String()
}

// smiString quotes text for SMI, which has no escape for a quotation mark.
func smiString(text string) string {
	return `"` + wrap("         ", strings.ReplaceAll(text, `"`, "'")) + `"`
}

func objectList(columns []*column) string {
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i] = c.Object
	}
	return wrap("        ", strings.Join(names, ", "))
}

// BaseSyntax returns the column's SMI type, without refinement.
func (c *column) BaseSyntax() string {
	if c.Enum != nil {
		return c.Enum.Object
	}
	return map[string]string{
		"String": "RvText", "Binary": "OCTET STRING", "Bool": "TruthValue",
		"Uint32": "Unsigned32", "Uint64": "RvGauge64", "Counter": "Counter64",
	}[c.Kind]
}

// Syntax returns the column's SMI type with the limits that an index needs.
func (c *column) Syntax() string {
	switch {
	case c.Kind == "Uint32" && c.Key:
		return "Unsigned32 (0..4294967295)"
	case c.Kind == "String" && c.Key && c.MinLength == c.MaxLength:
		// SMI leaves the length out of an index of fixed size; ours all have it.
		return fmt.Sprintf("RvText (SIZE (1..%d))", c.MaxLength)
	case c.Kind == "String" && c.Key, c.Kind == "Binary":
		return fmt.Sprintf("%s (SIZE (%d..%d))", c.BaseSyntax(), c.MinLength, c.MaxLength)
	}
	return c.BaseSyntax()
}

// Getter returns the name of the function in package yang that reads the field.
func (c *column) Getter() string {
	switch c.Kind {
	case "Uint32", "Uint64", "Counter":
		return "getNumber"
	}
	return "get" + c.Kind
}

// Same returns the Go expression that tells whether the rows a and b agree in the field.
func (c *column) Same() string {
	switch {
	case c.Enum != nil:
		return fmt.Sprintf("a.%s == b.%[1]s", c.GoName)
	case c.Kind == "Binary":
		return fmt.Sprintf("sameOctets(a.%s, b.%[1]s)", c.GoName)
	}
	return fmt.Sprintf("SameLeaf(a.%s, b.%[1]s)", c.GoName)
}

// FromValue returns the Go expression that makes the field from a Value v.
func (c *column) FromValue() string {
	if c.Enum != nil {
		return c.Enum.GoName + "(v.Number + 1)"
	}
	if c.Secret && c.Kind == "String" {
		return "new(v.Text)" // It must not outlast its row.
	}
	return map[string]string{
		"String": "TextLeaf(v.Text)", "Binary": "[]byte(v.Text)", "Bool": "FlagLeaf(v.Number != 0)",
		"Uint32": "NumberLeaf(uint32(v.Number))", "Uint64": "wideNumbers.leaf(v.Number)", "Counter": "counterLeaf(v.Number)",
	}[c.Kind]
}
