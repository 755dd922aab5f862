package renewal

import (
	"crypto/x509"
	"math/big"
	"testing"
	"time"

	"github.com/rackvane/rackvane/internal/process/pki"
)

func TestRetriesFitInWhatIsLeftOfALife(t *testing.T) {
	for _, life := range []time.Duration{time.Minute, time.Hour, 24 * time.Hour, 365 * 24 * time.Hour} {
		now := time.Now()
		latest := &x509.Certificate{NotBefore: now, NotAfter: now.Add(time.Hour + life), SerialNumber: big.NewInt(1<<16 - 1)}
		room := latest.NotAfter.Sub(pki.RenewalTime(latest))

		if pause := (&Renewer{served: latest}).longestRetry(); pause < minPause || pause > min(room/4, time.Hour) {
			t.Errorf("with %v left, tries are %v apart", room, pause)
		}
	}
}
