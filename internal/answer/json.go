package answer

import (
	"encoding/json"
	"io"
	"iter"
)

// JSON is an answer as both the commands and the API write it. It is held compact,
// since indented it has twice the size.
type JSON struct{ compact []byte }

// EncodeJSON returns an answer's.
func EncodeJSON(answer any) (JSON, error) {
	compact, err := json.Marshal(answer)
	return JSON{compact: compact}, err
}

// WriteJSON encodes an answer and writes it.
func WriteJSON(w io.Writer, answer any) error {
	encoded, err := EncodeJSON(answer)
	if err != nil {
		return err
	}
	return encoded.Write(w)
}

// Len returns how many bytes Write writes.
func (j JSON) Len() (n int) {
	for chunk := range j.indented() {
		n += len(chunk)
	}
	return n
}

// Write writes it indented.
func (j JSON) Write(w io.Writer) error {
	for chunk := range j.indented() {
		if _, err := w.Write(chunk); err != nil {
			return err
		}
	}
	return nil
}

// indented yields what a json.Encoder would write, in chunks that share their space. That
// holds the whole text, and checks it again, which takes most of the time of a long answer.
func (j JSON) indented() iter.Seq[[]byte] {
	const chunkSize = 64 << 10

	return func(yield func([]byte) bool) {
		chunk, lineBreak := make([]byte, 0, min(2*chunkSize, 4*len(j.compact))), []byte("\n")
		for rest := j.compact; len(rest) > 0; {
			token := firstToken(rest)
			switch rest = rest[len(token):]; string(token) {
			case "{", "[":
				lineBreak = append(lineBreak, "  "...)
				chunk = append(append(chunk, token...), lineBreak...)
			case "}", "]":
				lineBreak = lineBreak[:len(lineBreak)-len("  ")]
				chunk = append(append(chunk, lineBreak...), token...)
			case ",":
				chunk = append(append(chunk, ','), lineBreak...)
			case ":":
				chunk = append(chunk, ": "...)
			default:
				chunk = append(chunk, token...)
			}

			if len(chunk) >= chunkSize {
				if !yield(chunk) {
					return
				}
				chunk = chunk[:0]
			}
		}
		yield(append(chunk, '\n'))
	}
}

// firstToken returns the string, or the empty object or array, with which valid JSON begins, or else its first byte.
func firstToken(text []byte) []byte {
	switch text[0] {
	case '"':
		end := 1
		for ; text[end] != '"'; end++ {
			if text[end] == '\\' {
				end++
			}
		}
		return text[:end+1]
	case '{', '[':
		if text[1] == '}' || text[1] == ']' {
			return text[:2]
		}
	}
	return text[:1]
}
