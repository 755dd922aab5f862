package southbound

import (
	"log/slog"
	"strings"
	"testing"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/internal/testenv/fixture"
	"github.com/rackvane/rackvane/internal/testenv/netns"
	"github.com/rackvane/rackvane/southbound/internal/session"
)

func TestEveryProtocolSaysWhatToDoWithoutARoute(t *testing.T) {
	if !netns.Enter(t) { // It has only loopback.
		return
	}

	cfg := Config{TLS: fixture.Certificates(t)("collector"), StateDir: t.TempDir(), Log: slog.New(slog.DiscardHandler)}
	for _, target := range []rackvane.Target{
		{Address: "192.0.2.1:9339", Protocol: "gnmi"},
		{Address: "192.0.2.1:161", Protocol: "snmp", Community: "lab"},
		{Address: "192.0.2.1:830", Protocol: "netconf", Username: "nms", Password: "secret", HostKey: "accept-new"},
	} {
		client, err := NewClient(cfg, target)
		if err != nil {
			t.Fatal(err)
		}
		defer client.Close()

		if _, err := client.Fetch(t.Context(), Query{}); err == nil || !strings.HasSuffix(err.Error(), session.ErrUnreachable.Error()) {
			t.Errorf("over %s: %v", target.Protocol, err)
		}
	}
}
