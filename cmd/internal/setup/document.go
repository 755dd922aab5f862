package setup

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// A document is a settings file that is edited with its comments, and all else, left in.
// Keys are paths, such as gnmi.listen.
type document struct {
	folder *folder
	name   string
	// content is the file as it was, and nil for a new one.
	content []byte
	tree    yaml.Node
	edited  bool
}

// openDocument reads one of the folder's files, or begins it with a comment.
func (f *folder) openDocument(name, comment string) (*document, error) {
	d := &document{folder: f, name: name}
	var err error
	if d.content, err = os.ReadFile(d.path()); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}

	decoder := yaml.NewDecoder(bytes.NewReader(d.content))
	switch err := decoder.Decode(&d.tree); {
	case errors.Is(err, io.EOF):
		comment = strings.TrimSpace(comment + "\n" + string(d.content))
		d.tree = yaml.Node{Kind: yaml.DocumentNode, HeadComment: comment, Content: []*yaml.Node{{Kind: yaml.MappingNode}}}
	case err != nil || d.root().Kind != yaml.MappingNode || !errors.Is(decoder.Decode(new(yaml.Node)), io.EOF):
		return nil, fmt.Errorf("%s is not one YAML document of settings; mend it, or move it away", d.path())
	}
	return d, nil
}

func (d *document) path() string { return d.folder.path(d.name) }

func (d *document) root() *yaml.Node { return d.tree.Content[0] }

// child returns a key's value in a mapping, or nil.
func child(mapping *yaml.Node, key string) *yaml.Node {
	if mapping == nil || mapping.Kind != yaml.MappingNode {
		return nil
	}
	for pair := range slices.Chunk(mapping.Content, 2) {
		if !strings.EqualFold(pair[0].Value, key) {
			continue
		}
		if pair[1].Kind == yaml.AliasNode {
			return pair[1].Alias
		}
		return pair[1]
	}
	return nil
}

// find returns a key's value, or nil if it has none.
func (d *document) find(key string) *yaml.Node {
	n := d.root()
	for name := range strings.SplitSeq(key, ".") {
		n = child(n, name)
	}
	if n == nil || n.Tag == "!!null" {
		return nil
	}
	return n
}

// text returns a single value, or "".
func (d *document) text(key string) string {
	if n := d.find(key); n != nil {
		return n.Value
	}
	return ""
}

// place returns a key's node, which it makes if need be, for the caller to change.
func (d *document) place(key string) *yaml.Node {
	d.edited = true
	n := d.root()
	for name := range strings.SplitSeq(key, ".") {
		if n.Kind != yaml.MappingNode {
			n.Kind, n.Tag, n.Value, n.Style, n.Content = yaml.MappingNode, "", "", yaml.FlowStyle, nil
		}

		if child(n, name) == nil {
			at := len(n.Content)
			if at > 0 && n.Content[at-2].Value == "targets" { // People append to that list.
				at -= 2
			}
			n.Content = slices.Insert(n.Content, at, scalar(name), &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!null"})
		}
		n = child(n, name)
	}
	return n
}

func scalar(value string) *yaml.Node {
	n := new(yaml.Node)
	setScalar(n, value)
	return n
}

func setScalar(n *yaml.Node, value string) {
	n.SetString(value)
	if strings.Contains(value, ":") {
		n.Style = yaml.DoubleQuotedStyle
	}
}

// set gives a key a single value.
func (d *document) set(key, value string) {
	if d.text(key) != value {
		setScalar(d.place(key), value)
	}
}

// add appends an item to a list, unless one there is the same.
func (d *document) add(key string, item *yaml.Node, same func(*yaml.Node) bool) {
	if list := d.find(key); list != nil && slices.ContainsFunc(list.Content, same) {
		return
	}

	list := d.place(key)
	if list.Kind == yaml.ScalarNode && list.Tag != "!!null" { // One word stands for a list of it.
		list.Content = []*yaml.Node{scalar(list.Value)}
	}
	list.Kind, list.Tag, list.Value, list.Content = yaml.SequenceNode, "", "", append(list.Content, item)
}

// addWord is add for a single value.
func (d *document) addWord(key, word string) {
	if d.text(key) != word {
		d.add(key, scalar(word), func(n *yaml.Node) bool { return n.Value == word })
	}
}

// addAdmin adds a user, unless there is one of that name.
func (d *document) addAdmin(name string) {
	user := &yaml.Node{Kind: yaml.MappingNode, Style: yaml.FlowStyle, Content: []*yaml.Node{scalar("name"), scalar(name), scalar("role"), scalar("admin")}}
	d.add("users", user, func(n *yaml.Node) bool { return child(n, "name") != nil && child(n, "name").Value == name })
}

// identityFiles returns each key of tls, with the name of its file for a holder.
func identityFiles(holder string) [][2]string {
	return [][2]string{{"tls.cert", holder + ".pem"}, {"tls.key", holder + ".key"}, {"tls.ca", authorityFile}}
}

// nameFiles has the settings name the folder's files for a role, and refuses those that name others.
func (d *document) nameFiles(role string) error {
	if d.content == nil && d.folder.service != nil {
		d.set("state-dir", packagedState)
	}

	for _, file := range identityFiles(role) {
		key, name := file[0], file[1]
		if d.find(key) == nil {
			d.set(key, name)
		}
		if given := filepath.Clean(d.text(key)); given != name && given != d.folder.path(name) {
			return fmt.Errorf("%s has certificates of its own: %s is %s; to replace them, take tls out of it", d.path(), key, given)
		}
	}
	return nil
}

// encode returns the file's content.
func (d *document) encode() ([]byte, error) {
	if !d.edited {
		return d.content, nil
	}

	var content bytes.Buffer
	encoder := yaml.NewEncoder(&content)
	encoder.SetIndent(2)
	err := errors.Join(encoder.Encode(&d.tree), encoder.Close())
	return content.Bytes(), err
}

// save stores a role's settings, which may come to hold passwords.
func (d *document) save() error {
	content, err := d.encode()
	if err != nil {
		return err
	}
	return d.folder.put(d.name, content, private)
}
