package backend

import (
	"context"
	"fmt"
	"strings"
)

// maxHandle is the longest handle, in bytes.
const maxHandle = 1024

// NewDevice returns the device side for c. It touches no hardware.
func NewDevice(c DeviceConfig, env Env) (Device, error) {
	if err := c.validate(); err != nil {
		return nil, fmt.Errorf("pool device %q: %w", c.Name, err)
	}
	if c.Backend == "simulated" {
		return env.fabric().plug(env.Agent, c), nil
	}
	return realDevice(c, env)
}

// NewHost returns the host side. It touches no hardware.
func NewHost(c HostConfig, env Env) (Host, error) {
	if err := c.Validate(); err != nil {
		return nil, err
	}
	all := hosts{"simulated": simulatedHost{env.fabric()}}
	all.addReal(c, env)
	return all, nil
}

// hosts chooses a back end by the handle's first word, and passes on the rest.
type hosts map[string]Host

func (h hosts) Attach(ctx context.Context, a Attachment) (string, error) {
	host, err := h.route(&a)
	if err != nil {
		return "", err
	}
	return host.Attach(ctx, a)
}

func (h hosts) Detach(ctx context.Context, a Attachment) error {
	if host, err := h.route(&a); err == nil {
		return host.Detach(ctx, a)
	}
	return nil // such a handle cannot have attached anything
}

func (h hosts) route(a *Attachment) (Host, error) {
	if err := checkHandle(a.Handle); err != nil {
		return nil, err
	}
	name, rest, _ := strings.Cut(a.Handle, " ")
	host, ok := h[name]
	if !ok {
		return nil, fmt.Errorf("this host has no back end %.32q; run the device's version of rackvane here, on Linux", name)
	}
	a.Handle = rest
	return host, nil
}

func checkHandle(handle string) error {
	if len(handle) > maxHandle || strings.ContainsFunc(handle, func(r rune) bool { return r < ' ' || r > '~' }) {
		return fmt.Errorf("the device's handle must be at most %d printable ASCII characters", maxHandle)
	}
	return nil
}

func malformed(a Attachment) error {
	return fmt.Errorf("the device's handle %.80q is malformed; run the same version of rackvane on both", a.Handle)
}
