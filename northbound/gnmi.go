package northbound

import (
	"fmt"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/internal/process/auth"
	"github.com/rackvane/rackvane/internal/process/listen"
	"github.com/rackvane/rackvane/internal/wire/joinwire"
	"github.com/rackvane/rackvane/northbound/internal/gnmi"
)

func validateGNMI(cfg rackvane.Common) error {
	if cfg.GNMI.Listen != "" && namesNoCertificate(cfg) {
		return fmt.Errorf("gnmi: %w", auth.ErrNoCertificate)
	}
	return nil
}

func openGNMI(cfg rackvane.Common, env shared) (service, error) {
	if cfg.GNMI.Listen == "" {
		return nil, nil
	}

	protocols := []string{"h2"}
	if env.Registrar != nil {
		protocols = append(protocols, joinwire.Protocol)
	}
	identity, err := env.keyring.ServerTLS(protocols...)
	if err != nil {
		return nil, fmt.Errorf("gnmi: %w", err)
	}
	listener, err := listen.TCP("gnmi.listen", cfg.GNMI.Listen)
	if err != nil {
		return nil, err
	}

	return gnmi.New(listener, gnmi.Config{
		Store: env.Store, Sampler: env.Sampler, Datastore: env.datastore, Keyring: env.keyring, TLS: identity,
		Name: env.Name, Relay: env.Role != "agent", Views: gnmiViews(env), PeerService: env.PeerService, Registrar: env.Registrar, Log: env.log,
	}), nil
}
