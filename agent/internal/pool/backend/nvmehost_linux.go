package backend

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/rackvane/rackvane/internal/text/pattern"
)

const (
	nvmeFabrics = "/dev/nvme-fabrics"
	// scanLimit bounds the wait for a connected controller's block device.
	scanLimit = 30 * time.Second
)

// namespacePattern matches nvme1n1, and nvme1c2n1, which is a path to nvme1n1.
var namespacePattern = pattern.New(`^(nvme\d+)(?:c\d+)?(n\d+)$`)

type nvmeHost struct{ networks []string }

func (h nvmeHost) Attach(ctx context.Context, a Attachment) (string, error) {
	handle, ok := parseNVMeHandle(a.Handle)
	if !ok {
		return "", malformed(a)
	}
	if !h.reaches(handle.at.Addr()) {
		return "", fmt.Errorf("the device is at %s; add its network to pool.attach.networks", handle.at.Addr())
	}
	if err := loadModule(ctx, "nvme-tcp", "/sys/module/nvme_tcp"); err != nil {
		return "", err
	}

	names := nvmeNamesOf(a.id(), a.Host)
	controller, err := ensureController(names, handle, a.Token)
	if err != nil {
		return "", err
	}

	if handle.authenticated {
		if err := setKey(controller, "dhchap_secret", a.Token); err != nil {
			return "", fmt.Errorf("%w; to present a token, this host needs a kernel with CONFIG_NVME_HOST_AUTH", err)
		}
	}
	return awaitBlockDevice(ctx, controller)
}

func (h nvmeHost) reaches(addr netip.Addr) bool {
	return len(h.networks) == 0 || slices.ContainsFunc(h.networks, func(network string) bool {
		return netip.MustParsePrefix(network).Contains(addr)
	})
}

func (nvmeHost) Detach(_ context.Context, a Attachment) error {
	for _, controller := range controllers(nvmeNamesOf(a.id(), a.Host)) {
		if err := deleteController(controller); err != nil {
			return err
		}
	}
	return nil
}

func controllers(names nvmeNames) []string {
	return slices.DeleteFunc(glob("/sys/class/nvme/nvme*"), func(dir string) bool {
		return attribute(dir, "subsysnqn") != names.subsystem() || attribute(dir, "hostnqn") != names.host()
	})
}

func deleteController(dir string) error {
	err := setAttribute(dir, "delete_controller", "1")
	if !exists(dir) {
		return nil
	}
	return cmp.Or(err, fmt.Errorf("%s is not deleted yet", filepath.Base(dir)))
}

// ensureController connects, unless a controller is connected to that address.
func ensureController(names nvmeNames, handle nvmeHandle, token string) (string, error) {
	address := fmt.Sprintf("traddr=%s,trsvcid=%d", handle.at.Addr(), handle.at.Port())
	for _, controller := range controllers(names) {
		if strings.HasPrefix(attribute(controller, "address")+",", address+",") {
			return controller, nil
		}
		if err := deleteController(controller); err != nil {
			return "", err
		}
	}

	options := fmt.Sprintf("transport=tcp,%s,nqn=%s,hostnqn=%s,hostid=%s,reconnect_delay=2",
		address, names.subsystem(), names.host(), names.hostID)
	if handle.authenticated {
		options += ",dhchap_secret=" + dhchapKey(token)
	}

	instance, err := connect(options)
	switch {
	case errors.Is(err, unix.EKEYREJECTED), errors.Is(err, unix.EIO), errors.Is(err, unix.EPERM), errors.Is(err, unix.ENOKEY):
		return "", fmt.Errorf("%w at %s (%w); the kernel's log has the reason", ErrRefused, handle.at, err)
	case errors.Is(err, unix.EOPNOTSUPP), errors.Is(err, unix.EPROTONOSUPPORT):
		return "", fmt.Errorf("cannot present the token: %w; boot a kernel with CONFIG_NVME_HOST_AUTH", err)
	case err != nil:
		return "", fmt.Errorf("cannot connect to %s: %w", handle.at, err)
	}
	return fmt.Sprint("/sys/class/nvme/nvme", instance), nil
}

func connect(options string) (instance int, err error) {
	f, err := os.OpenFile(nvmeFabrics, os.O_RDWR, 0)
	if err != nil {
		return 0, err
	}
	defer f.Close()
	if _, err := f.WriteString(options); err != nil {
		return 0, errors.Unwrap(err)
	}
	_, err = fmt.Fscanf(f, "instance=%d", &instance)
	return instance, err
}

// awaitBlockDevice polls, since the kernel scans for namespaces in the background.
func awaitBlockDevice(ctx context.Context, controller string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, scanLimit)
	defer cancel()

	for tick := time.Tick(20 * time.Millisecond); ; {
		if state := attribute(controller, "state"); state != "live" {
			return "", fmt.Errorf("%s has lost the device (state %q); check the network between them", filepath.Base(controller), state)
		}
		for _, dir := range glob(controller, "nvme*") {
			if m := namespacePattern.FindStringSubmatch(filepath.Base(dir)); m != nil && exists("/dev", m[1]+m[2]) {
				return "/dev/" + m[1] + m[2], nil
			}
		}

		select {
		case <-tick:
		case <-ctx.Done():
			return "", fmt.Errorf("%s has no block device in /dev: %w", filepath.Base(controller), ctx.Err())
		}
	}
}
