// Package cutshort tells a YAML file that has been edited from one that has lost
// its end, by comparing it with its last whole version.
//
// Most beginnings of a YAML file are valid YAML. But a cut can take only what
// came last at each level, and nothing inside brackets or braces.
package cutshort

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// ErrShorterList means that the file ends in a list that has fewer items than it
// had. A cut at a line's end and the removal of the last items look just alike.
var ErrShorterList = errors.New("it ends in a list that has lost items")

// ErrEmpty means that the file holds no setting.
var ErrEmpty = errors.New("it has no settings")

// endMarker is the line with which YAML lets a document say that it is whole.
const endMarker = "..."

// Check returns nil if edited is whole, and otherwise why it may not be. No error
// quotes a value, since any may be a secret. Invalid YAML is left to the caller.
func Check(whole, edited []byte) error {
	was, wasErr := root(whole)
	is, isErr := root(edited)
	if wasErr != nil || isErr != nil || was == nil {
		return nil
	}

	lines, last := linesOf(whole), lastLine(edited)
	switch {
	case is == nil:
		return ErrEmpty
	case last == endMarker || isClosed(is):
		return nil
	case endsWithinALine(edited, lines):
		return errors.New("it ends in the middle of a line")
	case strings.HasPrefix(last, "#") && isCommentedOut(last, lines):
		return nil
	}

	err := compareEnds(was, is, "")
	if errors.Is(err, ErrShorterList) && lastLine(whole) == endMarker {
		return errors.New("it has lost items of its last list, and its last line")
	}
	return err
}

// root returns the first document that says anything, or nil.
func root(content []byte) (*yaml.Node, error) {
	for decoder := yaml.NewDecoder(bytes.NewReader(content)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return nil, nil
		} else if err != nil {
			return nil, err
		}
		if top := document.Content[0]; len(top.Content) > 0 {
			return top, nil
		}
	}
}

func isNull(n *yaml.Node) bool   { return n.Tag == "!!null" }
func isClosed(n *yaml.Node) bool { return n.Style&yaml.FlowStyle != 0 }

// isBlank reports whether a value says nothing, so that losing it changes nothing.
func isBlank(n *yaml.Node) bool {
	return isNull(n) || n.Kind == yaml.SequenceNode && len(n.Content) == 0
}

// linesOf returns the lines that are not blank, without the space around them.
func linesOf(content []byte) (lines []string) {
	for line := range bytes.Lines(content) {
		line = bytes.TrimSpace(line)
		if len(line) > 0 {
			lines = append(lines, string(line))
		}
	}
	return lines
}

func lastLine(content []byte) string {
	content = bytes.TrimSpace(content)
	return string(bytes.TrimSpace(content[bytes.LastIndexByte(content, '\n')+1:]))
}

// endsWithinALine reports whether edited ends with only the beginning of one of the lines.
func endsWithinALine(edited []byte, lines []string) bool {
	unended := string(bytes.TrimSpace(edited[bytes.LastIndexByte(edited, '\n')+1:]))
	if unended == "" || slices.Contains(lines, unended) {
		return false
	}
	return slices.ContainsFunc(lines, func(line string) bool { return strings.HasPrefix(line, unended) })
}

// isCommentedOut reports whether a comment is what was the last line of settings.
// A file that has come that far has not lost its end.
func isCommentedOut(comment string, lines []string) bool {
	for _, line := range slices.Backward(lines) {
		if !strings.HasPrefix(line, "#") {
			return line == strings.TrimLeft(comment, "# \t") && !slices.Contains(lines, comment)
		}
	}
	return false
}

// compareEnds follows the last key or item of is downwards, and returns the
// outermost loss. path names both nodes.
func compareEnds(was, is *yaml.Node, path string) error {
	switch {
	case isNull(is) && is.Value == "" && !isBlank(was):
		return fmt.Errorf("it ends where the value of %s was", path)
	case is.Kind != was.Kind || isClosed(is):
		return nil
	case is.Kind == yaml.MappingNode:
		return compareSections(was, is, path)
	case is.Kind == yaml.SequenceNode:
		return compareLists(was, is, path)
	}
	return nil
}

func compareSections(was, is *yaml.Node, path string) error {
	oldKeys, newKeys := keysOf(was), keysOf(is)
	full := func(key string) string { return strings.TrimPrefix(path+"."+key, ".") }

	// A key was removed on purpose if one that followed it is still there. Where
	// the order has changed, that proves nothing.
	var places []int
	for _, key := range newKeys {
		if place := slices.Index(oldKeys, key); place >= 0 {
			places = append(places, place)
		}
	}

	reached := 0
	if len(places) > 0 && slices.IsSorted(places) {
		reached = slices.Max(places)
	}

	for i := reached; i < len(oldKeys); i++ {
		if !slices.Contains(newKeys, oldKeys[i]) && !isBlank(valueAt(was, i)) {
			return fmt.Errorf("it ends before %s", full(oldKeys[i]))
		}
	}

	last := len(newKeys) - 1
	if place := slices.Index(oldKeys, newKeys[last]); place >= 0 {
		return compareEnds(valueAt(was, place), valueAt(is, last), full(newKeys[last]))
	}
	return nil
}

func compareLists(was, is *yaml.Node, path string) error {
	last := is.Content[len(is.Content)-1]
	path = fmt.Sprintf("%s[%d]", path, len(is.Content)-1)
	if isNull(last) {
		return fmt.Errorf("it ends where %s begins", path)
	}

	// An item is known by its first value, such as its address. Of several alike,
	// the one in the same place is meant.
	isSame := func(item *yaml.Node) bool { return firstValue(item) == firstValue(last) }
	place := len(is.Content) - 1
	if place >= len(was.Content) || !isSame(was.Content[place]) {
		place = slices.IndexFunc(was.Content, isSame)
	}

	if place >= 0 {
		if err := compareEnds(was.Content[place], last, path); err != nil {
			return err
		}
	}

	if len(is.Content) < len(was.Content) && place != len(was.Content)-1 {
		return ErrShorterList
	}
	return nil
}

func keysOf(section *yaml.Node) (keys []string) {
	for pair := range slices.Chunk(section.Content, 2) {
		keys = append(keys, strings.ToLower(pair[0].Value))
	}
	return keys
}

func valueAt(section *yaml.Node, i int) *yaml.Node { return section.Content[2*i+1] }

func firstValue(item *yaml.Node) string {
	if item.Kind == yaml.MappingNode && len(item.Content) > 0 {
		return firstValue(valueAt(item, 0))
	}
	return item.Value
}
