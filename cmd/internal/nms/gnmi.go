package nms

import (
	"strings"
	"time"

	"github.com/pelletier/go-toml/v2"
)

// sampleInterval is how often the gNMI clients get every row.
const sampleInterval = 30 * time.Second

// Telegraf returns an input that samples the role at address over gNMI.
func Telegraf(address string, files TLS) ([]byte, error) {
	var subscriptions []object
	for _, table := range measured() {
		subscriptions = append(subscriptions, object{
			"name": "rackvane" + strings.NewReplacer("/", "_", "-", "_").Replace(table.Path()), "path": table.Path(),
			"subscription_mode": "sample", "sample_interval": sampleInterval.String(),
		})
	}

	// InfluxDB wants no field with the name of a tag. So keys get their list's name
	// in front, and Telegraf's own tags make way for the leaves host and source.
	document, err := toml.Marshal(object{
		"inputs": object{"gnmi": []object{{
			"addresses": []string{address}, "encoding": "proto", "prefix_tag_key_with_path": true,
			"tls_enable": true, "tls_ca": files.CA, "tls_cert": files.Cert, "tls_key": files.Key,
			"subscription": subscriptions,
		}}},
		"processors": object{"rename": []object{{
			"namepass": []string{"rackvane_*"},
			"replace":  []object{{"tag": "host", "dest": "telegraf_host"}, {"tag": "source", "dest": "server"}},
		}}},
	})
	return append([]byte("# A Telegraf input for rackvane. Save it in telegraf.d.\n"), document...), err
}

// GNMIc returns settings with which gnmic samples the role at address, and
// serves the values to Prometheus.
func GNMIc(address string, files TLS) ([]byte, error) {
	var paths []string
	for _, table := range measured() {
		paths = append(paths, table.Path())
	}

	return encodeYAML("Settings for 'gnmic --config FILE subscribe'.", object{
		"targets": object{"rackvane": object{
			"address": address, "tls-ca": files.CA, "tls-cert": files.Cert, "tls-key": files.Key,
		}},
		"subscriptions": object{"rackvane": object{
			"paths": paths, "encoding": "proto",
			"mode": "stream", "stream-mode": "sample", "sample-interval": sampleInterval.String(),
		}},
		"outputs": object{"prometheus": object{
			"type": "prometheus", "listen": "127.0.0.1:9804", "metric-prefix": "gnmic",
			"strings-as-labels": true, "expiration": (3 * sampleInterval).String(),
		}},
	})
}
