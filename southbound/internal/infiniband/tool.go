package infiniband

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"path"
	"slices"
	"strings"
	"syscall"
	"time"
)

const (
	// exitPatience is how long a tool may take to stop, or leave its output open after it has ended.
	exitPatience   = time.Second
	maxStderrBytes = 1 << 20
)

// timeLimit returns that of a tool that runs at an interval.
func timeLimit(interval time.Duration) time.Duration { return max(4*interval, 30*time.Second) }

// A tool is a program and its arguments. No shell reads them.
type tool []string

// errorsTool returns the ibqueryerrors that is reached in the same way as an ibnetdiscover,
// and reads through the same port. It is nil if the command does not name ibnetdiscover.
func (t tool) errorsTool() tool {
	at := slices.IndexFunc(t, func(word string) bool { return path.Base(word) == "ibnetdiscover" })
	if at < 0 {
		return nil
	}

	derived := append(slices.Clone(t[:at]), strings.TrimSuffix(t[at], "ibnetdiscover")+"ibqueryerrors", "--skip-sl")
	for i, word := range t[at:] {
		for _, option := range []string{"-C", "--Ca", "-P", "--Port", "-y", "--m_key"} {
			if strings.HasPrefix(word, option) || t[at+max(i-1, 0)] == option {
				derived = append(derived, word)
			}
		}
	}
	return derived
}

// An outcome is how a tool ended.
type outcome struct {
	stderr string
	// exit is nil if its status was 0.
	exit error
}

// warnings returns the lines of standard error that tell of the subnet.
func (o outcome) warnings() []string {
	return slices.DeleteFunc(strings.Split(o.stderr, "\n"), func(line string) bool { return !isWarning(line) })
}

// explain adds what the tool has said to a failure to read its output.
func (o outcome) explain(t tool, unread error) error {
	if o.exit != nil {
		unread = o.exit
	}
	if said := strings.Join(strings.Fields(processID.ReplaceAllString(o.stderr, "")), " "); said != "" {
		return fmt.Errorf("%s: %w: %s", t[0], unread, said)
	}
	return fmt.Errorf("%s: %w", t[0], unread)
}

// run gives a tool's output to read as it comes. It fails if that does, or if the tool has to be stopped.
func run[T any](ctx context.Context, t tool, limit time.Duration, read func(io.Reader) (T, error)) (T, outcome, error) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()

	var stderr head
	output, stdout := io.Pipe()
	cmd := exec.CommandContext(ctx, t[0], t[1:]...)
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = stdout, &stderr, exitPatience
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) } // Which sudo passes on.

	ended := make(chan error, 1)
	go func() {
		ended <- cmd.Run()
		stdout.Close()
	}()

	result, err := read(output)
	output.Close()
	late := ctx.Err()

	var o outcome
	select {
	case o.exit = <-ended:
	default: // Its output is past a limit.
		cancel()
		<-ended
	}
	o.stderr = stderr.String()

	switch {
	case late != nil:
		return result, o, fmt.Errorf("%s has not ended within %v; a longer poll-interval gives it more time", t[0], limit)
	case errors.Is(o.exit, exec.ErrNotFound):
		return result, o, fmt.Errorf("%s is not in PATH; install infiniband-diags, or give its whole path", t[0])
	case errors.Is(o.exit, exec.ErrWaitDelay): // As when ssh leaves a connection open.
		o.exit = nil
	}

	if err != nil {
		return result, o, o.explain(t, err)
	}
	return result, o, nil
}

// A head keeps the start of what is written to it.
type head struct{ strings.Builder }

func (h *head) Write(p []byte) (int, error) {
	h.Builder.Write(p[:min(len(p), maxStderrBytes-h.Len())])
	return len(p), nil
}
