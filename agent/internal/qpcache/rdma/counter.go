package rdma

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"time"

	"github.com/rackvane/rackvane"
)

const (
	counterTimeout  = 5 * time.Second
	maxCounterBytes = 256
)

// A Counter reads a vendor's count of a NIC's cache misses.
type Counter rackvane.MissCounter

// IsSet reports whether there is a counter to read.
func (c Counter) IsSet() bool { return c.File != "" || len(c.Command) > 0 }

// Read returns the count.
func (c Counter) Read(ctx context.Context) (uint64, error) {
	var output limitedText
	if err := c.copyTo(ctx, &output); err != nil {
		return 0, fmt.Errorf("miss counter: %w", err)
	}

	content, base := strings.TrimSpace(string(output)), 10
	digits, hexadecimal := strings.CutPrefix(content, "0x")
	if hexadecimal {
		base = 16
	}
	count, err := strconv.ParseUint(digits, base, 64)
	if err != nil {
		return 0, fmt.Errorf("miss counter: got %.40q, not one whole number", content)
	}
	return count, nil
}

func (c Counter) copyTo(ctx context.Context, w io.Writer) error {
	if c.File != "" {
		f, err := os.Open(c.File)
		if err != nil {
			return err
		}
		defer f.Close()
		_, err = io.Copy(w, f)
		return err
	}

	ctx, cancel := context.WithTimeout(ctx, counterTimeout)
	defer cancel()
	command := exec.CommandContext(ctx, c.Command[0], c.Command[1:]...)
	command.Stdout, command.WaitDelay = w, time.Second
	if err := command.Run(); err != nil {
		return fmt.Errorf("%s: %w", c.Command[0], cmp.Or(ctx.Err(), err))
	}
	return nil
}

type limitedText []byte

func (t *limitedText) Write(b []byte) (int, error) {
	if len(*t)+len(b) > maxCounterBytes {
		return 0, errors.New("the text is too long to be one number")
	}
	*t = append(*t, b...)
	return len(b), nil
}
