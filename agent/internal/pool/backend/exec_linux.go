package backend

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/agent/internal/capacity"
	"github.com/rackvane/rackvane/internal/process/statefile"
	"github.com/rackvane/rackvane/internal/text"
)

// The contract is in docs/pool-backends.md.
const (
	execVersion    = 1
	defaultTimeout = 30 * time.Second
	maxReply       = 4 << 20
	maxText        = 255
)

type execRequest struct {
	Version    int        `json:"version"`
	Operation  string     `json:"operation"`
	Device     string     `json:"device,omitzero"`
	Entity     string     `json:"entity,omitzero"`
	GUID       string     `json:"guid,omitzero"`
	Generation uint64     `json:"generation,omitzero"`
	Host       string     `json:"host,omitzero"`
	Token      string     `json:"token,omitzero"`
	Address    netip.Addr `json:"address,omitzero"`
	Handle     string     `json:"handle,omitzero"`
}

type execReply struct {
	Version     int          `json:"version"`
	Error       string       `json:"error"`
	Refused     bool         `json:"refused"`
	SameMachine bool         `json:"same-machine"`
	CutsOff     bool         `json:"cuts-off"`
	Simulated   bool         `json:"simulated"`
	Entities    []execEntity `json:"entities"`
	Handle      string       `json:"handle"`
	Local       string       `json:"local"`
}

type execEntity struct {
	Name  string `json:"name"`
	ID    string `json:"id"`
	PCI   string `json:"pci"`
	Size  uint64 `json:"size"`
	Model string `json:"model"`
	Fault string `json:"fault"`
}

type execDevice struct {
	config DeviceConfig
	// scope tells its entities that have no ID from their namesakes elsewhere on the machine.
	scope []string
	// serials has, by entity, the identity of each that was last listed with an ID.
	serials sync.Map
	// addresses has, by entity, the PCI addresses that it was last listed with.
	addresses sync.Map
}

// newExecDevice knows a device by its command, so that it may be renamed. Devices
// that share a command differ only by name, and go on doing so while one of them
// is out of the settings, or the other would be wiped in its place.
func newExecDevice(c DeviceConfig, env Env, claims *claims) (*execDevice, error) {
	var stored struct {
		Shared bool `json:"shared"`
	}
	path := filepath.Join(claims.dir, "command")
	if _, err := statefile.Load(path, claimVersion, &stored); err != nil {
		return nil, err
	}

	shares := func(other rackvane.PoolDevice) bool {
		return other.Name != c.Name && slices.Equal(other.Program.Command, c.Program.Command)
	}
	if !stored.Shared && slices.ContainsFunc(env.Devices, shares) {
		stored.Shared = true
		if err := os.MkdirAll(claims.dir, 0o700); err != nil {
			return nil, err
		}
		if err := statefile.Save(path, claimVersion, stored); err != nil {
			return nil, err
		}
	}

	d := &execDevice{config: c, scope: c.Program.Command}
	if stored.Shared {
		d.scope = append([]string{c.Name}, d.scope...)
	}
	return d, nil
}

func (d *execDevice) enumerate(ctx context.Context, claims *claims) (Inventory, error) {
	reply, err := Program(d.config.Program).call(ctx, execRequest{Operation: "enumerate", Device: d.config.Name})
	if err != nil {
		return Inventory{}, err
	}
	inventory, err := reply.inventory(d.config, d.scope)
	if err != nil {
		return Inventory{}, err
	}

	for _, e := range reply.Entities {
		d.addresses.Store(e.Name, e.pciAddresses())
	}

	claims.examine(inventory.Entities, func(e *Entity, c claim) error {
		if e.Unique {
			d.serials.Store(e.Name, e.Identity)
		}
		return d.verify(e.Name, c.Identity)
	})
	return inventory, nil
}

func (e execEntity) pciAddresses() (addresses []string) {
	for _, given := range []string{e.PCI, e.ID, e.Name} {
		if address, isOne := capacity.PCIAddress(given); isOne {
			addresses = append(addresses, address)
		}
	}
	return addresses
}

func (d *execDevice) measuredAs(entity string) []string {
	listed, _ := d.addresses.Load(entity)
	addresses, _ := listed.([]string)
	return addresses
}

func (r execReply) inventory(c DeviceConfig, scope []string) (Inventory, error) {
	if r.Entities == nil || len(r.Entities) > maxEntities {
		return Inventory{}, fmt.Errorf(`program %s must list its "entities", at most %d`, c.Program.Name, maxEntities)
	}
	inventory := Inventory{SameMachine: r.SameMachine, CutsOff: r.CutsOff, Simulated: r.Simulated}
	seen := map[string]bool{"": true}
	for _, e := range r.Entities {
		if seen[e.Name] || e.Name != tidy(e.Name) {
			return Inventory{}, fmt.Errorf("program %s lists the entity %.40q; names must be unique, printable and of 1 to %d bytes", c.Program.Name, e.Name, maxText)
		}
		seen[e.Name] = true
		if _, isOne := capacity.PCIAddress(e.PCI); e.PCI != "" && !isOne {
			return Inventory{}, fmt.Errorf(`program %s gives %s the "pci" %.40q; write it as 0000:3b:00.0`, c.Program.Name, e.Name, e.PCI)
		}

		identity := text.Digest("exec", e.ID)
		if e.ID == "" {
			identity = text.Digest(append([]string{e.Name}, scope...)...)
		}
		inventory.Entities = append(inventory.Entities, Entity{
			Name: e.Name, Kind: c.Kind, Size: cmp.Or(e.Size, c.size()), Model: cmp.Or(tidy(e.Model), c.Model), Fault: tidy(e.Fault),
			Identity: identity, Unique: e.ID != "",
		})
	}
	return inventory, nil
}

// inspect leaves it to the program to refuse a grant.
func (d *execDevice) inspect(entity string) (string, error) { return d.serial(entity), nil }

func (d *execDevice) identify(g Grant, _ claim) (string, error) { return d.serial(g.Entity), nil }

func (d *execDevice) serial(entity string) string {
	listed, _ := d.serials.Load(entity)
	serial, _ := listed.(string)
	return serial
}

// verify fails if the entity has another ID than when it was granted.
func (d *execDevice) verify(entity, granted string) error {
	if granted != "" && granted != d.serial(entity) {
		return notGranted(entity)
	}
	return nil
}

func (d *execDevice) request(operation string, g Grant) execRequest {
	return execRequest{Operation: operation, Device: d.config.Name, Entity: g.Entity, GUID: g.GUID, Generation: g.Generation, Host: g.Host}
}

func (d *execDevice) admit(ctx context.Context, g Grant, identity string) (string, error) {
	if err := d.verify(g.Entity, identity); err != nil {
		return "", err
	}

	request := d.request("grant", g)
	request.Token, request.Address = g.Token, g.Address
	reply, err := Program(d.config.Program).call(ctx, request)
	if err != nil {
		return "", err
	}
	if g.Token != "" && strings.Contains(reply.Handle, g.Token) {
		return "", fmt.Errorf("program %s put the token in the handle, which is no secret; leave it out", d.config.Program.Name)
	}
	handle := "exec " + d.config.Program.Name + " " + reply.Handle
	return handle, checkHandle(handle)
}

func (d *execDevice) reclaim(ctx context.Context, g Grant, c claim) error {
	if err := d.verify(g.Entity, c.Identity); err != nil {
		return err
	}
	_, err := Program(d.config.Program).call(ctx, d.request("revoke", g))
	return err
}

// An execHost takes from the device only the name of one of its own programs.
type execHost struct {
	programs []rackvane.PoolProgram
	// begun tells an attach that no program ever saw, and that needs no undoing,
	// from one whose program has since left the settings.
	begun claims
}

func (h execHost) prepare(operation string, a Attachment) (Program, execRequest, error) {
	name, handle, _ := strings.Cut(a.Handle, " ")
	i := slices.IndexFunc(h.programs, func(p rackvane.PoolProgram) bool { return p.Name == name })
	if i < 0 {
		return Program{}, execRequest{}, fmt.Errorf("this host has no program %.63q; add it to pool.attach.programs", name)
	}
	return Program(h.programs[i]), execRequest{Operation: operation, GUID: a.GUID, Generation: a.Generation, Host: a.Host, Handle: handle}, nil
}

func (h execHost) Attach(ctx context.Context, a Attachment) (string, error) {
	program, request, err := h.prepare("attach", a)
	if err == nil && !exists(h.begun.path(a.holder())) {
		err = h.begun.save(claim{Entity: a.holder(), Grant: a.id()})
	}
	if err != nil {
		return "", err
	}
	request.Token = a.Token
	reply, err := program.call(ctx, request)
	return tidy(redact(reply.Local, a.Token)), err
}

func (h execHost) Detach(ctx context.Context, a Attachment) error {
	program, request, err := h.prepare("detach", a)
	if err != nil {
		if !exists(h.begun.path(a.holder())) {
			return nil
		}
		return err
	}

	if _, err := program.call(ctx, request); err != nil {
		return err
	}
	return ensureGone(h.begun.path(a.holder()))
}

// call runs the program once, with the request on its standard input.
func (p Program) call(ctx context.Context, request execRequest) (execReply, error) {
	request.Version = execVersion
	input, err := json.Marshal(request)
	if err != nil {
		return execReply{}, err
	}

	output, err := p.run(ctx, append(input, '\n'))
	var reply execReply
	if err == nil {
		reply, err = parseReply(output)
	}
	if err == nil {
		return reply, nil
	}

	err = fmt.Errorf("program %s, %s: %s", p.Name, request.Operation, tidy(redact(err.Error(), request.Token)))
	if reply.Refused {
		err = fmt.Errorf("%w: %w", ErrRefused, err)
	}
	return execReply{}, err
}

func parseReply(output []byte) (reply execReply, err error) {
	switch err = json.Unmarshal(output, &reply); {
	case err != nil:
		return reply, fmt.Errorf("its output must be one JSON object: %w", err)
	case reply.Version != execVersion:
		return reply, fmt.Errorf(`its reply has "version" %d; this release speaks %d`, reply.Version, execVersion)
	case reply.Error != "" || reply.Refused:
		return reply, errors.New(cmp.Or(reply.Error, "no reason given"))
	}
	return reply, nil
}

func (p Program) run(ctx context.Context, input []byte) ([]byte, error) {
	timeout := cmp.Or(p.Timeout, defaultTimeout)
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("no answer within %v; mend it, or raise its timeout", timeout))
	defer cancel()

	stdout, stderr := &cappedBuffer{stop: stop}, &cappedBuffer{stop: stop}
	cmd := exec.CommandContext(ctx, p.Command[0], p.Command[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = bytes.NewReader(input), stdout, stderr
	// The agent's own variables may hold passwords.
	cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "RACKVANE_") })
	// A grant that outlived its call or its agent could land after the revoke.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	cmd.WaitDelay = 5 * time.Second
	runtime.LockOSThread() // Pdeathsig follows the thread
	defer runtime.UnlockOSThread()

	err := cmd.Run()
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if complaint := strings.TrimSpace(string(stderr.content)); err != nil && complaint != "" {
		return nil, fmt.Errorf("%w: %s", err, complaint[strings.LastIndexByte(complaint, '\n')+1:])
	}
	return stdout.content, err
}

// A cappedBuffer stops the program that overfills it.
type cappedBuffer struct {
	content []byte
	stop    context.CancelCauseFunc
}

func (b *cappedBuffer) Write(p []byte) (int, error) {
	if len(b.content)+len(p) > maxReply {
		err := fmt.Errorf("it wrote more than %d MiB", maxReply>>20)
		b.stop(err)
		return 0, err
	}
	b.content = append(b.content, p...)
	return len(p), nil
}

func redact(s, token string) string {
	if token == "" {
		return s
	}
	return strings.ReplaceAll(s, token, "(token)")
}

func tidy(s string) string { return text.Truncate(text.Clean(s), maxText) }
