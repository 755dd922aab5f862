package nms_test

import (
	"net/url"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/rackvane/rackvane/internal/testenv"
)

func TestPromtoolChecksAndTestsTheRules(t *testing.T) {
	t.Parallel()
	promtool, dir := testenv.Program(t, "promtool"), t.TempDir()
	rules := save(t, dir, "rules.yaml", printed(t, "prometheus-rules"))
	succeed(t, exec.Command(promtool, "check", "rules", "--lint-fatal", rules))
	cases := save(t, dir, "rules_test.yaml", string(must(os.ReadFile("testdata/rules_test.yaml"))))
	succeed(t, exec.Command(promtool, "test", "rules", cases))
	succeed(t, exec.Command(promtool, "check", "config", save(t, dir, "plain.yaml", printed(t, "prometheus"))))
}

func TestPrometheusDiscoversScrapesAndAlerts(t *testing.T) {
	t.Parallel()
	dir, address, rules := t.TempDir(), testenv.FreeAddress(t), printed(t, "prometheus-rules")
	s := startSite(t)
	// Both nodes are found at 127.0.0.1, so both targets lead to gpu01's agent.
	jobs := printed(t, append(s.loginFlags(), "prometheus", "--url", "https://"+s.collector.Addr("http"),
		"--agent-port", portOf(s.faulty.Addr("http")))...)
	jobs += "  - job_name: member\n    scheme: https\n    static_configs: [{targets: ['" + s.healthy.Addr("http") + "']}]\n" +
		"    tls_config: {ca_file: " + s.login.CA + ", cert_file: " + s.login.Cert + ", key_file: " + s.login.Key + "}\n"
	jobs = strings.Replace(jobs, " url: ", " refresh_interval: 1s\n        url: ", 1)
	save(t, dir, "rules.yaml", rules)
	settings := save(t, dir, "prometheus.yml", "global: {scrape_interval: 2s, evaluation_interval: 1s}\nrule_files: [rules.yaml]\n"+jobs)
	start(t, peer(t, "prometheus", "--config.file", settings, "--storage.tsdb.path", dir, "--web.listen-address", address))

	api := "http://" + address + "/api/v1/"
	named := regexp.MustCompile(`rackvane_\w+`).FindAllString(rules, -1)
	if len(named) < 5 {
		t.Fatalf("the rules name only %v", named)
	}
	for i, name := range named {
		named[i] = `"` + name + `"`
	}
	awaitPage(t, api+"label/__name__/values", named...)
	discovered := `rackvane_compute_local_graphics_max{job="rackvane-agents",rackvane_name="gpu01",rackvane_domain="east"}`
	awaitPage(t, api+"query?query="+url.QueryEscape(discovered), `,"7"]`)
	alerts := awaitPage(t, api+"alerts", ": fault gpu01", `"severity":"critical"`)
	if unwanted := regexp.MustCompile(`Rackvane(Down|Table)\w*|"job":"(rackvane-agents|member)"`).FindString(alerts); unwanted != "" {
		t.Errorf("%s is raised: %s", unwanted, alerts)
	}
}

func TestPrometheusLogsInByPassword(t *testing.T) {
	t.Parallel()
	dir, address, s := t.TempDir(), testenv.FreeAddress(t), startSite(t)
	jobs := printed(t, "prometheus", "--url", "https://"+s.collector.Addr("http"), "--ca", s.login.CA,
		"--password-file", save(t, dir, "viewer.password", "example\n"))
	settings := save(t, dir, "prometheus.yml", "global: {scrape_interval: 2s}\n"+jobs)
	start(t, peer(t, "prometheus", "--config.file", settings, "--storage.tsdb.path", dir, "--web.listen-address", address))
	awaitPage(t, "http://"+address+"/api/v1/label/__name__/values", "rackvane_role_info")
}

func TestSNMPExporterScrapesLiveValues(t *testing.T) {
	t.Parallel()
	const program = "prometheus-snmp-exporter"
	args := []string{"snmp-exporter", "--enterprise", enterprise}
	version := succeed(t, exec.Command(testenv.Program(t, program), "--version"))
	if regexp.MustCompile(`version 0\.2[0-2]\.`).MatchString(version) {
		args = append(args, "--legacy")
	}
	modules := save(t, t.TempDir(), "snmp.yml", strings.ReplaceAll(printed(t, args...), "CHANGE-ME", community))
	address := testenv.FreeAddress(t)
	start(t, peer(t, program, "--config.file", modules, "--web.listen-address", address))
	s := startSite(t)

	scrape := "http://" + address + "/snmp?auth=rackvane&module="
	awaitPage(t, scrape+"rackvane_collector&target="+s.collector.Addr("snmp"),
		"rvTotalsNodes 2\n",
		`rvDomainGraphicsMax{name="east"} 1500`,
		`rvNodeState_info{domain="east",id="`+faultyID+`",name="gpu01",rvNodeState="fault"} 1`,
		`rvNodeReason="gpu7`,
		`kind="fault",node="`+faultyID+`",node_name="gpu01",port="",severity="2",subject="gpu01"} 2`,
		`rvQpNicSource_info{domain="",name="sim0",node="`+faultyID+`",node_name="gpu01",rvQpNicSource="simulated"} 1`)
	awaitPage(t, scrape+"rackvane_agent&target="+s.faulty.Addr("snmp"),
		"rvLocalGraphicsMax 700\n", `rvDeviceHealthy{name="gpu7"} 2`, "# TYPE rvQpCountAccesses counter")
}
