package nms

import (
	"fmt"
	"net/url"
	"strings"

	"github.com/rackvane/rackvane/internal/wire/metricname"
	"github.com/rackvane/rackvane/yang"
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
	Labels      object
	Annotations object
}

// PrometheusRules returns the alerting rules for /metrics.
func PrometheusRules() ([]byte, error) {
	rules := []promRule{
		alert{
			name: "Down", minutes: 2, critical: true, summary: "rackvane cannot be scraped",
			remedy: "No other alert of its domain can fire. Check the process, and the certificates.",
		}.promRule(fmt.Sprintf("up{job=%q} == 0", job)),
		alert{
			name: "NotReady", minutes: 10, summary: "rackvane has not finished its first reading",
			remedy: "Its figures are incomplete. See its log.",
		}.promRule("rackvane_ready == 0"),
		alert{
			name: "TableOmitted", minutes: 5, summary: "{{ $labels.table }} is left out of /metrics",
			remedy: "Alerts on that table cannot fire. Raise http.max-series.",
		}.promRule("rackvane_table_omitted == 1"),
	}

	for _, a := range alerts {
		var labels []string
		for _, column := range namesOf(a.column().Table) {
			labels = append(labels, "{{ $labels."+metricname.Label(column)+" }}")
		}
		a.summary = strings.Replace(a.summary, "{}", strings.Join(labels, " "), 1)
		rules = append(rules, a.promRule(a.promQL()))
	}

	return encodeYAML("Alerting rules for rackvane. Name this file under rule_files in prometheus.yml.",
		object{"groups": []object{{"name": "rackvane", "rules": rules}}})
}

func (a alert) promRule(expr string) promRule {
	severity := "warning"
	if a.critical {
		severity = "critical"
	}
	return promRule{
		Alert: "Rackvane" + a.name, Expr: expr, For: fmt.Sprintf("%dm", a.minutes),
		Labels:      object{"severity": severity},
		Annotations: object{"summary": "{{ $labels.instance }}: " + a.summary, "description": a.remedy},
	}
}

func (a alert) promQL() (expr string) {
	column := a.column()
	switch metric, label := metricname.Of(column), metricname.Label(column); column.Kind {
	case yang.String:
		expr = fmt.Sprintf(`%s{%s!=""}`, metricname.Info(column.Table), label)
	case yang.Enum:
		expr = fmt.Sprintf("%s{%s=%q}", metric, label, a.is)
	case yang.Bool:
		expr = fmt.Sprintf("%s == %d", metric, a.badNumber())
	default:
		expr = metric + " > 0"
	}

	// An agent's NICs and pool are in its collector's tree too, and alert there.
	if agent.serves(column.Table) && collector.serves(column.Table) {
		expr += ` unless on (job, instance) rackvane_role_info{role="agent"}`
	}
	return expr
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
