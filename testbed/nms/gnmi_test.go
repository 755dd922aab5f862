package nms_test

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/openconfig/gnmi/proto/gnmi"
	"github.com/openconfig/ygot/ygot"
	"github.com/pelletier/go-toml/v2"
	"go.yaml.in/yaml/v3"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/internal/testenv"
)

// Debian has neither Telegraf nor gnmic. These tests read the printed settings,
// and make the subscription that they describe.

func TestTelegrafSettingsDescribeAWorkingSubscription(t *testing.T) {
	t.Parallel()
	s := startSite(t)
	var settings struct {
		Inputs struct {
			GNMI []struct {
				Addresses    []string
				Encoding     string
				CA           string `toml:"tls_ca"`
				Cert         string `toml:"tls_cert"`
				Key          string `toml:"tls_key"`
				Subscription []struct {
					Path     string
					Mode     string `toml:"subscription_mode"`
					Interval string `toml:"sample_interval"`
				}
			}
		}
	}
	if err := toml.Unmarshal([]byte(printed(t, append(s.loginFlags(), "telegraf", "--server", s.collector.Addr("gnmi"))...)), &settings); err != nil {
		t.Fatal(err)
	}
	input := settings.Inputs.GNMI[0]
	var paths []*gnmi.Subscription
	for _, sub := range input.Subscription {
		paths = append(paths, subscription(sub.Path, sub.Mode, sub.Interval))
	}
	awaitSample(t, input.Addresses[0], rackvane.TLS{CA: input.CA, Cert: input.Cert, Key: input.Key}, input.Encoding, paths,
		"/topology/domain[name=east]/graphics-max", 1500)
}

func TestGNMIcSettingsDescribeAWorkingSubscription(t *testing.T) {
	t.Parallel()
	s := startSite(t)
	var settings struct {
		Targets       map[string]map[string]string
		Subscriptions map[string]struct {
			Paths    []string
			Encoding string
			Mode     string `yaml:"stream-mode"`
			Interval string `yaml:"sample-interval"`
		}
	}
	if err := yaml.Unmarshal([]byte(printed(t, append(s.loginFlags(), "gnmic", "--server", s.faulty.Addr("gnmi"))...)), &settings); err != nil {
		t.Fatal(err)
	}
	target, sub := settings.Targets["rackvane"], settings.Subscriptions["rackvane"]
	var paths []*gnmi.Subscription
	for _, path := range sub.Paths {
		paths = append(paths, subscription(path, sub.Mode, sub.Interval))
	}
	awaitSample(t, target["address"], rackvane.TLS{CA: target["tls-ca"], Cert: target["tls-cert"], Key: target["tls-key"]}, sub.Encoding, paths,
		"/compute/local/graphics-max", 700)
}

func subscription(path, mode, interval string) *gnmi.Subscription {
	return &gnmi.Subscription{
		Path:           must(ygot.StringToStructuredPath(path)),
		Mode:           gnmi.SubscriptionMode(gnmi.SubscriptionMode_value[strings.ToUpper(mode)]),
		SampleInterval: uint64(must(time.ParseDuration(interval))),
	}
}

// awaitSample subscribes until the first sample has the wanted value at leaf.
func awaitSample(t *testing.T, address string, files rackvane.TLS, encoding string, paths []*gnmi.Subscription, leaf string, want uint64) {
	t.Helper()
	login := &tls.Config{RootCAs: x509.NewCertPool(), Certificates: []tls.Certificate{must(tls.LoadX509KeyPair(files.Cert, files.Key))}}
	login.RootCAs.AppendCertsFromPEM(must(os.ReadFile(files.CA)))
	conn := must(grpc.NewClient(address, grpc.WithTransportCredentials(credentials.NewTLS(login))))
	defer conn.Close()
	request := &gnmi.SubscribeRequest{Request: &gnmi.SubscribeRequest_Subscribe{Subscribe: &gnmi.SubscriptionList{
		Encoding: gnmi.Encoding(gnmi.Encoding_value[strings.ToUpper(encoding)]), Subscription: paths,
	}}}
	testenv.Eventually(t, func() error {
		ctx, cancel := context.WithTimeout(t.Context(), 2*time.Second)
		defer cancel()
		stream, err := gnmi.NewGNMIClient(conn).Subscribe(ctx)
		if err == nil {
			err = stream.Send(request)
		}
		for err == nil {
			var response *gnmi.SubscribeResponse
			response, err = stream.Recv()
			for _, update := range response.GetUpdate().GetUpdate() {
				path := &gnmi.Path{Elem: append(response.GetUpdate().GetPrefix().GetElem(), update.GetPath().GetElem()...)}
				if must(ygot.PathToString(path)) == leaf && update.GetVal().GetUintVal() == want {
					return nil
				}
			}
		}
		return err
	})
}
