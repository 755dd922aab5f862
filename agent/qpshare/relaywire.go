package qpshare

import (
	"bufio"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"os"

	"github.com/rackvane/rackvane/agent/internal/localsock"
)

// A task and a relay first exchange one line of JSON each.
type (
	relayHello struct {
		Version int    `json:"version"`
		Open    string `json:"open,omitempty"`
		Tag     uint32 `json:"tag,omitempty"`
		Accept  string `json:"accept,omitempty"`
	}
	relayAnswer struct {
		Tag   uint32 `json:"tag,omitempty"`
		Error string `json:"error,omitempty"`
	}
)

// Then each message follows its length, in 32 bits. The length endOfStream says
// that the far task has closed its end.
const endOfStream = math.MaxUint32

// checkUser keeps one user's messages out of another's process, in both directions.
func checkUser(conn net.Conn) error {
	peer, err := localsock.Peer(conn)
	if err == nil && int(peer.User) != os.Geteuid() {
		return fmt.Errorf("a relay and its tasks must be one user's, and these are %d and %d", os.Geteuid(), peer.User)
	}
	return err
}

func writeLine(w io.Writer, value any) error { return json.NewEncoder(w).Encode(value) }

// readLine takes no more than the reader's buffer holds.
func readLine(in *bufio.Reader, value any) error {
	line, err := in.ReadSlice('\n')
	if errors.Is(err, bufio.ErrBufferFull) {
		return fmt.Errorf("it is longer than %d bytes", in.Size())
	}
	if err != nil {
		return err
	}
	return json.Unmarshal(line, value)
}

func writeMessage(w io.Writer, message []byte) error {
	parts := net.Buffers{binary.BigEndian.AppendUint32(nil, uint32(len(message))), message}
	_, err := parts.WriteTo(w)
	return err
}

func writeEnd(w io.Writer) error { return binary.Write(w, binary.BigEndian, uint32(endOfStream)) }

// readMessage returns io.EOF only for endOfStream.
func readMessage(r io.Reader) ([]byte, error) {
	var header [4]byte
	if err := fill(r, header[:]); err != nil {
		return nil, err
	}

	length := binary.BigEndian.Uint32(header[:])
	if length == endOfStream {
		return nil, io.EOF
	}
	if err := checkSize(int64(length)); err != nil {
		return nil, err
	}

	message := make([]byte, length)
	if err := fill(r, message); err != nil {
		return nil, err
	}
	return message, nil
}
