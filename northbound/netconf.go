package northbound

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/crypto/ssh"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/internal/faults"
	"github.com/rackvane/rackvane/internal/process/listen"
	"github.com/rackvane/rackvane/internal/wire/netconfwire"
	"github.com/rackvane/rackvane/northbound/internal/netconf"
)

func validateNETCONF(c rackvane.NETCONF) error {
	if c.Listen == "" {
		return nil
	}

	var found faults.List
	if c.IdleTimeout < 0 {
		found.Addf("netconf.idle-timeout is negative; give a duration such as 10m")
	}
	if c.HostKeyFile != "" {
		_, err := netconfwire.ReadKey(c.HostKeyFile)
		found.AddUnder("netconf.host-key-file: ", err)
	}
	if c.SchemaDir != "" {
		found.Add(netconf.ValidateSchemas(os.DirFS(c.SchemaDir)))
	}
	return found.Err()
}

func openNETCONF(cfg rackvane.Common, env shared) (service, error) {
	own := cfg.NETCONF
	if own.Listen == "" {
		return nil, nil
	}

	hostKey, err := netconfHostKey(cfg)
	if err != nil {
		return nil, err
	}
	settings := netconf.Config{
		Store: env.Store, Sampler: env.Sampler, Datastore: env.datastore, Keyring: env.keyring, HostKey: hostKey,
		Networks: env.hasTopology(), IdleTimeout: own.IdleTimeout, Log: env.log,
	}
	if own.SchemaDir != "" {
		settings.Schemas = os.DirFS(own.SchemaDir)
	}

	listener, err := listen.TCP("netconf.listen", own.Listen)
	if err != nil {
		return nil, err
	}
	server, err := netconf.New(settings, listener)
	if err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	return server, nil
}

func netconfHostKey(cfg rackvane.Common) (key ssh.Signer, err error) {
	switch file := cfg.NETCONF.HostKeyFile; {
	case file != "":
		if key, err = netconfwire.ReadKey(file); err != nil {
			return nil, fmt.Errorf("netconf.host-key-file: %w", err)
		}
		return key, nil
	case cfg.StateDir == "":
		return nil, errors.New("NETCONF has nowhere to keep its host key; set state-dir or netconf.host-key-file")
	}
	return netconf.StoredHostKey(filepath.Join(cfg.StateDir, "netconf-host-key.json"))
}
