package answer

import (
	"encoding/json"
	"io"
)

// WriteJSON writes an answer as both the commands and the API do. Of one that cannot be encoded it writes nothing.
func WriteJSON(w io.Writer, answer any) error {
	return json.NewEncoder(&indenter{to: w, lineBreak: []byte("\n")}).Encode(answer)
}

// An indenter turns compact JSON into that of Encoder.SetIndent. That would check the text
// again and hold it whole, which for a long answer costs more than to find it.
type indenter struct {
	to        io.Writer
	lineBreak []byte // With the indentation.

	inString, escaped bool
	// opened is true right after the start of an object or an array, which may prove empty.
	opened bool
}

const indentation = "  "

func (in *indenter) Write(compact []byte) (written int, err error) {
	const chunk = 16 << 10

	indented := make([]byte, 0, 3*min(len(compact), chunk))
	for written < len(compact) && err == nil {
		end := min(written+chunk, len(compact))
		indented = in.append(indented[:0], compact[written:end])
		_, err = in.to.Write(indented)
		written = end
	}
	return written, err
}

func (in *indenter) append(indented, compact []byte) []byte {
	for _, c := range compact {
		if in.inString {
			in.inString, in.escaped = c != '"' || in.escaped, c == '\\' && !in.escaped
			indented = append(indented, c)
			continue
		}

		closes := c == '}' || c == ']'
		if closes {
			in.lineBreak = in.lineBreak[:len(in.lineBreak)-len(indentation)]
		}
		if closes != in.opened {
			indented = append(indented, in.lineBreak...)
		}

		indented, in.opened = append(indented, c), c == '{' || c == '['
		switch {
		case in.opened:
			in.lineBreak = append(in.lineBreak, indentation...)
		case c == ',':
			indented = append(indented, in.lineBreak...)
		case c == ':':
			indented = append(indented, ' ')
		case c == '"':
			in.inString = true
		}
	}
	return indented
}
