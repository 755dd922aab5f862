package main

import (
	"strings"
	"testing"
)

func TestNMSSettingsHonourTheEnterprise(t *testing.T) {
	for _, system := range []string{"zabbix", "snmp-exporter"} {
		settings := succeed(t, "nms", system, "--enterprise", "99999")
		if !strings.Contains(settings, "1.3.6.1.4.1.99999.1.") || strings.Contains(settings, ".32473.") {
			t.Errorf("%s ignores --enterprise", system)
		}
		if settings != succeed(t, "export", system, "--enterprise", "99999") {
			t.Errorf("'export %[1]s' differs from 'nms %[1]s'", system)
		}
	}
}

func TestNMSRefusesBadFlags(t *testing.T) {
	for line, want := range map[string]string{
		"nms":                                "use one of",
		"nms zabbix --enterprise 0":          "reserved",
		"nms gnmic --server collector":       "HOST:PORT",
		"nms telegraf --server https://a":    "HOST:PORT",
		"nms prometheus --url collector:80":  "--url",
		"nms prometheus --url https://a/b":   "no path",
		"nms prometheus --url https://u:p@a": "no user",
	} {
		if stdout, stderr, status := execute(t, strings.Fields(line)...); status == 0 || stdout != "" || !strings.Contains(stderr, want) {
			t.Errorf("%s: status %d, printed %q and %q; want a failure that says %q", line, status, stdout, stderr, want)
		}
	}
}
