package hostkey

import (
	"strings"
	"testing"
)

func TestFingerprintsAsUsersPasteThem(t *testing.T) {
	const (
		sum    = "47DEQpj8HBSa+/TImW+5JCeuQeRkm5NMpJWZG3hSuFU"
		octets = "E3:B0:C4:42:98:FC:1C:14:9A:FB:F4:C8:99:6F:B9:24:27:AE:41:E4:64:9B:93:4C:A4:95:99:1B:78:52:B8:55"
	)
	bare := strings.ToLower(strings.ReplaceAll(octets, ":", ""))

	for _, typed := range []string{
		"SHA256:" + sum, sum, " sha256:" + sum + "=\n", "256 SHA256:" + sum + " root@gpu01 (ECDSA)",
		octets, "SHA256:" + octets, "sha256 Fingerprint=" + octets, bare, "sha256:" + bare, bare + "  -",
	} {
		if got, err := parse(typed); got != Of(nil) {
			t.Errorf("%q: %q, %v", typed, got, err)
		}
	}

	for _, typed := range []string{"", "yes", "SHA256:" + sum[1:], octets[3:], "MD5:d4:1d:8c:d9:8f:00:b2:04:e9:80:09:98:ec:f8:42:7e"} {
		if _, err := parse(typed); err == nil {
			t.Errorf("took %q", typed)
		}
	}
}
