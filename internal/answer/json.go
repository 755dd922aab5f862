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
	for len(compact) > 0 {
		if in.inString {
			length := in.readString(compact)
			indented, compact = append(indented, compact[:length]...), compact[length:]
			continue
		}

		c := compact[0]
		compact = compact[1:]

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

// readString returns how much of a text belongs to the string that is open, with its closing quote.
func (in *indenter) readString(compact []byte) int {
	for i, c := range compact {
		switch {
		case in.escaped:
			in.escaped = false
		case c == '\\':
			in.escaped = true
		case c == '"':
			in.inString = false
			return i + 1
		}
	}
	return len(compact)
}
