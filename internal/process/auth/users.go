// Package auth holds a process's certificates and users, which every listener
// shares and which can be replaced while it runs.
package auth

import (
	"crypto/sha256"
	"fmt"
	"strings"

	"golang.org/x/crypto/ssh"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/internal/faults"
)

// An Identity is a user who has logged in.
type Identity struct {
	Name  string
	Admin bool
	// Scheduler is true for an adapter, which may write what its scheduler holds.
	Scheduler bool
}

type account struct {
	Identity
	password []byte // A digest, so that comparing takes the same time for any length.
	keys     []string
}

func loadAccounts(users []rackvane.User) (map[string]account, error) {
	var found faults.List
	accounts := make(map[string]account, len(users))
	for i, user := range users {
		if _, taken := accounts[user.Name]; taken || user.Name == "" {
			found.Addf("users[%d]: give each user a name of its own", i)
			continue
		}

		loaded, err := newAccount(user)
		if err != nil {
			found.Addf("user %q: %w", user.Name, err)
		}
		accounts[user.Name] = loaded
	}
	return accounts, found.Err()
}

func newAccount(u rackvane.User) (account, error) {
	role := strings.ToLower(u.Role)
	if role != "" && role != "reader" && role != "scheduler" && role != "admin" {
		return account{}, fmt.Errorf("unknown role %q; use reader, scheduler or admin", u.Role)
	}

	made := account{Identity: Identity{Name: u.Name, Admin: role == "admin", Scheduler: role == "scheduler"}}
	password, err := Password(u.Password, u.PasswordFile)
	if err != nil {
		return account{}, err
	}
	if password != "" {
		made.password = digest(password)
	}

	for _, line := range u.AuthorizedKeys {
		key, _, _, _, err := ssh.ParseAuthorizedKey([]byte(line))
		if err != nil {
			return account{}, fmt.Errorf("authorized-keys: %w; give lines as in an SSH .pub file", err)
		}
		made.keys = append(made.keys, string(key.Marshal()))
	}
	return made, nil
}

func digest(password string) []byte {
	sum := sha256.Sum256([]byte(password))
	return sum[:]
}
