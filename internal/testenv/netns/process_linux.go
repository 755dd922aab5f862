package netns

import (
	"bytes"
	"os/exec"
	"sync"
	"syscall"
)

// A Process is a program that runs in a namespace.
type Process struct {
	cmd  *exec.Cmd
	done chan struct{}
	err  error

	mu     sync.Mutex
	output bytes.Buffer
}

// Start runs a program in the namespace. It and its children are killed when the
// test ends, and its output is logged if the test has failed.
func (n *Namespace) Start(program string, args ...string) *Process {
	n.t.Helper()
	p := &Process{cmd: exec.Command(program, args...), done: make(chan struct{})} //nolint:noctx // the cleanup ends it
	p.cmd.Stdout, p.cmd.Stderr = (*processOutput)(p), (*processOutput)(p)
	p.cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}

	n.Do(p.cmd.Start)
	go func() {
		defer close(p.done)
		p.err = p.cmd.Wait()
	}()

	n.t.Cleanup(func() {
		p.Kill()
		if n.t.Failed() {
			n.t.Logf("%s:\n%s", p.cmd, p.Output())
		}
	})
	return p
}

type processOutput Process

func (p *processOutput) Write(b []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.output.Write(b)
}

// Output returns what the process has written so far, to both streams.
func (p *Process) Output() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.output.String()
}

// PID returns the process's ID.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Signal sends a signal to the process and its children, unless it has ended.
func (p *Process) Signal(signal syscall.Signal) {
	select {
	case <-p.done:
	default:
		_ = syscall.Kill(-p.PID(), signal)
	}
}

// Wait waits for the process to end, and returns an error unless it succeeded.
func (p *Process) Wait() error {
	<-p.done
	return p.err
}

// Stop asks the process to end, and waits until it has.
func (p *Process) Stop() error {
	p.Signal(syscall.SIGTERM)
	return p.Wait()
}

// Kill ends the process without warning.
func (p *Process) Kill() {
	p.Signal(syscall.SIGKILL)
	<-p.done
}
