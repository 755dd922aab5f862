package nms

import (
	"fmt"
	"net/url"
	"strconv"

	"github.com/rackvane/rackvane/internal/wire/metricname"
)

// job is the name under which Prometheus scrapes a collector or a controller.
const job = "rackvane"

// TLS names the files with which an NMS logs in, as that NMS sees them.
type TLS struct{ CA, Cert, Key string }

// A Password is a login that takes the certificate's place, unless File is empty.
type Password struct{ User, File string }

type promRule struct {
	Alert       string
	Expr        string
	For         string
	Labels      object `yaml:",omitempty"`
	Annotations object
}

// PrometheusRules returns the alerting rules for /metrics.
func PrometheusRules() ([]byte, error) {
	unmuted := func(kinds string) string {
		return fmt.Sprintf("%s{%s} unless on (job, instance, id) %s == 1", metricname.Info(findings), kinds, metricname.Of(findingMuted))
	}
	passing := strconv.Quote(passingKinds())
	notJudging := `rackvane_role_info{role!="agent"} unless on (job, instance) ` + metricname.Of(criticalCount)
	warning := object{"severity": "warning"}

	rules := []promRule{
		{
			// Its severity is the finding's, which is a label already.
			Alert: "RackvaneFinding", Expr: unmuted("kind!~" + passing), For: "30s",
			Annotations: annotations("{{ $labels.kind }} {{ $labels.subject }}", "{{ $labels.remedy }} 'rackvane check health' says what was seen."),
		},
		{
			Alert: "RackvaneNotJudged", Expr: fmt.Sprintf("(%s) or (%s)", unmuted("kind=~"+passing), notJudging),
			For: fmt.Sprint(passingMinutes, "m"), Labels: warning,
			Annotations: annotations(`{{ or $labels.subject "its fabric" }} is not judged`, notJudgedRemedy),
		},
		{
			Alert: "RackvaneDown", Expr: fmt.Sprintf("up{job=%q} == 0", job), For: "2m", Labels: object{"severity": "critical"},
			Annotations: annotations("rackvane cannot be scraped", "No other alert of its domain can fire. Check the process, and the certificates."),
		},
		{
			Alert: "RackvaneNotReady", Expr: "rackvane_ready == 0", For: "10m", Labels: warning,
			Annotations: annotations("rackvane has not finished its first reading", "Its figures are incomplete. See its log."),
		},
		{
			Alert: "RackvaneTableOmitted", Expr: "rackvane_table_omitted == 1", For: "5m", Labels: warning,
			Annotations: annotations("{{ $labels.table }} is too large for /metrics", "Its series are missing. Raise http.max-series."),
		},
	}

	return encodeYAML("Alerting rules for rackvane. Name this file under rule_files in prometheus.yml.",
		object{"groups": []object{{"name": "rackvane", "rules": rules}}})
}

func annotations(summary, remedy string) object {
	return object{"summary": "{{ $labels.instance }}: " + summary, "description": remedy}
}

// Prometheus returns the jobs that scrape the collector or controller at server
// and, unless agentPort is zero, each compute node that it lists.
func Prometheus(server *url.URL, agentPort uint16, files TLS, password Password) ([]byte, error) {
	login := object{"ca_file": files.CA, "cert_file": files.Cert, "key_file": files.Key}
	toServer := func(settings object) object {
		trust := login
		if password.File != "" {
			settings["basic_auth"] = object{"username": password.User, "password_file": password.File}
			trust = object{"ca_file": files.CA}
		}
		if server.Scheme == "https" {
			settings["tls_config"] = trust
		}
		return settings
	}

	jobs := []object{toServer(object{
		"job_name": job, "scheme": server.Scheme,
		"static_configs": []object{{"targets": []string{server.Host}}},
	})}

	if agentPort != 0 {
		discovery := fmt.Sprintf("%s?kind=compute&port=%d", server.JoinPath("discovery"), agentPort)
		jobs = append(jobs, object{
			"job_name": job + "-agents", "scheme": "https", "tls_config": login,
			"http_sd_configs": []object{toServer(object{"url": discovery})},
			"relabel_configs": []object{keepDiscovered("name"), keepDiscovered("domain")},
		})
	}
	return encodeYAML("Scrape jobs for rackvane. Merge them into prometheus.yml.", object{"scrape_configs": jobs})
}

// keepDiscovered keeps a label of the discovery under a name that no metric has.
func keepDiscovered(name string) object {
	return object{"source_labels": []string{"__meta_rackvane_" + name}, "target_label": "rackvane_" + name}
}
