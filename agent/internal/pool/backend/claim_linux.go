package backend

import (
	"errors"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/rackvane/rackvane/internal/process/statefile"
)

const claimVersion = 2

// A claim is stored after an entity has passed inspection and before it is
// first touched. It is the licence to wipe: the caller's own record cannot tell
// a grant that was refused from one that a reboot has undone.
type claim struct {
	Entity   string `json:"entity"`
	Grant    string `json:"grant"` // empty while the entity is free
	Identity string `json:"identity"`
	// Unexported says that no host could reach the entity yet, so that its
	// contents are still the operator's.
	Unexported bool `json:"unexported,omitempty"`
	// Measured is the entity's name in the Books, if it has one.
	Measured string `json:"measured,omitempty"`
}

// claims are those of one device. Its folder lies beside the other devices'.
type claims struct {
	dir   string
	books *Books
}

func (c *claims) path(entity string) string { return filepath.Join(c.dir, digest(entity)+".json") }

func (c *claims) load(entity string) (stored claim, err error) {
	_, err = statefile.Load(c.path(entity), claimVersion, &stored)
	return stored, err
}

func (c *claims) save(stored claim) error {
	if err := os.MkdirAll(c.dir, 0o700); err != nil {
		return err
	}
	if err := statefile.Save(c.path(stored.Entity), claimVersion, stored); err != nil {
		return err
	}

	c.books.enter(c.path(stored.Entity), stored.Measured)
	return nil
}

// held returns, by file, the claims that have a grant: those of every device that
// the agent has ever had, in its settings now or not.
func (c *claims) held() (map[string]claim, error) {
	held := map[string]claim{}
	for _, path := range glob(filepath.Dir(c.dir), "*", "*.json") {
		var stored claim
		if _, err := statefile.Load(path, claimVersion, &stored); err != nil {
			return nil, err
		}
		if stored.Grant != "" {
			held[path] = stored
		}
	}
	return held, nil
}

// move saves a claim in place of any that its grant has under other names.
func (c *claims) move(moved claim) error {
	held, err := c.held()
	if err != nil {
		return err
	}

	for path, stored := range held {
		if stored.Grant != moved.Grant {
			continue
		}
		if err := ensureGone(path); err != nil {
			return err
		}
		c.books.enter(path, "")
	}
	return c.save(moved)
}

// examine records in each entity what check finds wrong with it. A fault may
// have an entity replaced, so the agent's own want of descriptors or memory is none.
func (c *claims) examine(entities []Entity, check func(*Entity, claim) error) {
	for i := range entities {
		stored, err := c.load(entities[i].Name)
		if err == nil {
			err = check(&entities[i], stored)
		}
		if err != nil && !errors.Is(err, unix.EMFILE) && !errors.Is(err, unix.ENFILE) && !errors.Is(err, unix.ENOMEM) {
			entities[i].Fault = err.Error()
		}
	}
}
