package setup

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/google/renameio/v2"

	"github.com/rackvane/rackvane/internal/process/backoff"
)

// Where the packages put things.
const (
	// DefaultDir is the folder whose settings the units name.
	DefaultDir = "/etc/rackvane"

	packagedBinary = "/usr/bin/rackvane"
	packagedUnits  = "/usr/lib/systemd/system"
	packagedState  = "/var/lib/rackvane"
	packagedUser   = "rackvane"
)

// startTime is how long a started role is watched while it has not bound its port.
const startTime = 10 * time.Second

// A service is a role as the package runs it. A nil service does nothing.
type service struct {
	role     string
	uid, gid int
}

func packagedService(dir, role string) (*service, error) {
	s := &service{role: role}
	if binary, _ := os.Executable(); binary != packagedBinary || dir != DefaultDir || !exists(filepath.Join(packagedUnits, s.unit()+".service")) {
		return nil, nil
	}

	account, err := user.Lookup(packagedUser)
	if err != nil {
		return nil, fmt.Errorf("%w; install the package again", err)
	}
	s.uid, _ = strconv.Atoi(account.Uid)
	s.gid, _ = strconv.Atoi(account.Gid)
	return s, nil
}

func (s *service) unit() string { return "rackvane-" + s.role }

// share lets the role's user read a file, whatever the umask was.
func (s *service) share(path string) error {
	if s == nil {
		return nil
	}
	info, err := os.Stat(path)
	if err != nil {
		return err
	}

	owner, mode := info.Sys().(*syscall.Stat_t), info.Mode()
	if mode&0o004 != 0 || (int(owner.Gid) == s.gid && mode&0o040 != 0) || int(owner.Uid) == s.uid {
		return nil
	}
	return errors.Join(os.Chown(path, -1, s.gid), os.Chmod(path, mode|0o040))
}

// entrust stores a file in the role's state folder, the only one that it can write, and
// makes path a link to it. That folder is the role's, so no link in it is followed.
func (s *service) entrust(path string, content []byte) error {
	kept := filepath.Join(packagedState, s.role, filepath.Base(path))
	draft, err := renameio.NewPendingFile(kept, renameio.WithTempDir(filepath.Dir(kept)), renameio.WithStaticPermissions(public))
	if err != nil {
		return fmt.Errorf("%w; install the package again", err)
	}
	defer func() { _ = draft.Cleanup() }()

	if _, err := draft.Write(content); err != nil {
		return err
	}
	if err := draft.Chown(s.uid, s.gid); err != nil {
		return err
	}
	if err := draft.CloseAtomicallyReplace(); err != nil {
		return err
	}
	return renameio.Symlink(kept, path)
}

// restartMark is there from a change until the role has been restarted, so that a run which
// is cut short between the two leaves the restart to the next.
func (s *service) restartMark() string { return filepath.Join(DefaultDir, "."+s.role+".restart") }

func (s *service) needsRestart() error {
	if s == nil {
		return nil
	}
	return os.WriteFile(s.restartMark(), nil, private)
}

// start has the role run with its present settings, now and after each boot. It returns
// the unit, or "" on a machine that systemd does not run, such as a container.
func (s *service) start(ctx context.Context, listen string) (unit string, _ error) {
	if s == nil {
		return "", nil
	}

	var err error
	if exists(s.restartMark()) {
		err = s.systemctl(ctx, "try-restart")
	}
	if err == nil {
		err = s.systemctl(ctx, "enable", "--now")
	}
	if err == nil {
		err = s.awaitPort(ctx, listen)
	}
	if err != nil && !exists("/run/systemd/system") {
		return "", nil
	} else if err != nil {
		return "", fmt.Errorf("all is set up, but %s does not run (%w); see 'journalctl -u %[1]s', and repeat this", s.unit(), err)
	}

	if err := os.Remove(s.restartMark()); !errors.Is(err, fs.ErrNotExist) {
		return s.unit(), err
	}
	return s.unit(), nil
}

// awaitPort fails if the role ends before it listens. To systemd it has started once it is executed.
func (s *service) awaitPort(ctx context.Context, listen string) error {
	retry := backoff.Backoff{Min: 400 * time.Millisecond, Max: time.Second}
	for deadline := time.Now().Add(startTime); retry.Wait(ctx); {
		conn, refused := net.DialTimeout("tcp", listen, time.Second)
		if refused == nil {
			_ = conn.Close()
		}
		if err := s.systemctl(ctx, "is-active"); err != nil || refused == nil || time.Now().After(deadline) {
			return err
		}
	}
	return ctx.Err()
}

func (s *service) systemctl(ctx context.Context, args ...string) error {
	said, err := exec.CommandContext(ctx, "systemctl", append(args, s.unit())...).CombinedOutput()
	if err != nil {
		return fmt.Errorf("systemctl %s: %w: %s", args[0], err, strings.TrimSpace(string(said)))
	}
	return nil
}
