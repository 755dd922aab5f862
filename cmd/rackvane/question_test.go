package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers/legacy"
	"github.com/google/go-cmp/cmp"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/client"
	"github.com/rackvane/rackvane/client/api"
	"github.com/rackvane/rackvane/collector"
	"github.com/rackvane/rackvane/internal/answer"
	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/internal/testenv"
	"github.com/rackvane/rackvane/internal/testenv/fixture"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/northbound"
	"github.com/rackvane/rackvane/yang"
)

// An askedServer is a collector or a controller, with the three ways to ask it.
type askedServer struct {
	flags       []string
	base        string
	client      *client.Client
	description *openapi3.T
}

func newAskedServer(t *testing.T, identity rackvane.TLS, addressOf func(protocol string) string) *askedServer {
	c, err := client.New(client.Config{Server: addressOf("gnmi"), CA: identity.CA, Cert: identity.Cert, Key: identity.Key})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { c.Close() })

	s := &askedServer{
		flags:  []string{"--server", addressOf("gnmi"), "--cert", identity.Cert, "--key", identity.Key, "--ca", identity.CA},
		base:   "http://" + addressOf("http") + "/api/v1/",
		client: c,
	}
	location, _ := url.Parse(s.base + "openapi.json")
	if s.description, err = openapi3.NewLoader().LoadFromURI(location); err != nil {
		t.Fatal(err)
	}
	if err := s.description.Validate(t.Context()); err != nil {
		t.Fatalf("the description is not OpenAPI: %v", err)
	}

	// What is served leaves room for later fields. Today's answers must have none.
	for _, schema := range s.description.Components.Schemas {
		schema.Value.AdditionalProperties.Has = new(false)
	}
	return s
}

// stillDomain is a collector's store in which nothing moves, and every question has something to show.
func stillDomain() *mib.Store {
	store := new(mib.Store)
	store.Publish(mib.Self, fixture.Topology(smallFabric...))
	store.Update(func(txn *mib.Txn) {
		for _, row := range []yang.Row{
			&yang.TopologySurvey{Complete: new(true)},
			&yang.TopologyTarget{Address: new("192.0.2.1:9339"), Name: new("gpu1"), Node: new("gpu1"), State: yang.TargetStateFresh},
			&yang.TopologyTarget{Address: new("192.0.2.2:9339"), State: yang.TargetStateFailed, Reason: new("refused <at once>")},
			&yang.TopologyChange{
				Sequence: new(uint32(1)), Time: new(uint32(1e9)), Kind: yang.ChangeKindNode, Event: yang.ChangeEventRemoved,
				Id: new("02:00:00:00:00:09"), Node: new("02:00:00:00:00:09"), NodeName: new("gpu9"), Subject: new("gpu9"), Flap: new(true),
			},
			&yang.TopologyMaintenance{
				Id: new(fabric.MaintenanceID("leaf1", "1")), Node: new("leaf1"), NodeName: new("leaf1"), Port: new("1"), Until: new(uint32(4e9)), User: new("ann"),
			},
			&yang.TopologyJoinToken{Id: new("0123456789ab"), Expires: new(uint32(1e9)), Note: new("hall 2")},
			&yang.TopologyHealth{Critical: new(uint32(1)), Warning: new(uint32(1))},
			&yang.TopologyFinding{
				Id: new("0000000000000001"), Kind: new("failed-target"), Severity: yang.SeverityCritical, Subject: new("192.0.2.2:9339"),
				Evidence: new("refused <at once>"), Since: new(uint32(1e9)), Hides: new(uint32(1)), Effects: new("1 stale"),
			},
			&yang.TopologyEffect{
				Id: new("0000000000000002"), Kind: new("stale"), Severity: yang.SeverityWarning, Subject: new("gpu2"),
				Node: new("gpu2"), Since: new(uint32(1e9)), Cause: new("0000000000000001"),
			},
			&yang.TopologyFinding{
				Id: new("0000000000000003"), Kind: new("over-threshold"), Severity: yang.SeverityWarning, Subject: new("gpu1 mlx5_0"),
				Node: new("gpu1"), Since: new(uint32(1e9)), Own: new(true),
			},
			&yang.TopologyScheduler{Id: new("0000000000000004"), Name: new("slurm"), StaleSince: new(uint32(1e9))},
			&yang.TopologyAssignment{Id: new("0000000000000005"), Scheduler: new("slurm"), Name: new("gpu3"), Node: new("gpu3"), Job: new("4711")},
			&yang.TopologyInventory{Node: new("gpu3"), Id: new("0000000000000006"), Class: yang.ComputeClassGraphics, Idle: new(uint32(8)), NvlinkDomain: new("rack.1")},
			&yang.ClusterLocal{Address: new("192.0.2.3:9340"), Leader: new("192.0.2.3:9340")},
			&yang.ClusterMember{Address: new("192.0.2.4:9340"), Reason: new("no answer")},
			&yang.PoolLocal{Name: new("east"), Epoch: new(uint64(1))},
			&yang.PoolHost{Guid: new("h"), Name: new("gpu1")},
			&yang.PoolDevice{Guid: new("d"), Node: new("gpu2"), Name: new("acc0")},
			&yang.PoolEntity{Guid: new("e"), DeviceGuid: new("d"), Kind: yang.PoolKindAi, State: yang.EntityStateActive, Request: new("job")},
			&yang.PoolDemand{Key: new("k"), Id: new("job"), State: yang.DemandStateActive, Expires: new(uint32(2e9))},
			&yang.PoolAudit{Sequence: new(uint32(1)), Time: new(uint32(1e9)), Action: new("request"), Request: new("job")},
			&yang.PoolQuota{Host: new("gpu1"), Kind: yang.PoolKindAi, Limit: new(uint32(4))},
			&yang.QpCacheOverride{Node: new("gpu1"), Threshold: new(uint32(7))},
			&yang.QpCacheNic{Node: new("gpu1"), NodeName: new("gpu1"), Name: new("mlx5_0"), AboveThreshold: new(true), Activity: new(uint32(9))},
			&yang.QpCacheCounters{Node: new("gpu1"), Nic: new("mlx5_0"), Swaps: new(uint64(3))},
			&yang.QpCacheService{Node: new("gpu1"), Nic: new("mlx5_0"), Name: new("ring"), Qps: new(uint32(8))},
		} {
			txn.Put(row)
		}
	})
	store.Publish("gpu1", fixture.Snapshot(
		&yang.ComputeLocal{Name: new("gpu1")},
		&yang.ComputeRemote{LocalPort: new("eth0"), ChassisId: new("leaf1"), PortId: new("1"), SystemName: new("leaf1")},
	))
	return store
}

// startAskedServers returns the servers of stillDomain, and a real controller over that.
func startAskedServers(t *testing.T) (domain, controller *askedServer) {
	identity := fixture.Certificates(t)("all")
	serving := rackvane.Common{
		StateDir: t.TempDir(),
		TLS:      identity,
		Users:    []rackvane.User{{Name: "all"}},
		GNMI:     rackvane.GNMI{Listen: "127.0.0.1:0"},
		HTTP:     rackvane.HTTP{Listen: "127.0.0.1:0"},
		Log:      slog.New(slog.DiscardHandler),
	}
	below, err := northbound.New(serving, northbound.Source{Role: "collector", Store: stillDomain()})
	if err != nil {
		t.Fatal(err)
	}
	fixture.Run(t, below.Run)
	above, err := collector.NewController(collector.Config{
		Common:  serving,
		Domains: []rackvane.Domain{{Name: "east", Target: rackvane.Target{Address: below.Addr("gnmi")}}},
	})
	if err != nil {
		t.Fatal(err)
	}
	fixture.Run(t, above.Run)

	// The controller is still once it has the shape, the pool and the log of it all.
	controller = newAskedServer(t, identity, above.Addr)
	testenv.Eventually(t, func() error {
		_, noShape := client.Ask(t.Context(), controller.client, api.ExportSlurm{})
		pool, noPool := client.Ask(t.Context(), controller.client, api.PoolList{})
		health, noHealth := client.Ask(t.Context(), controller.client, api.CheckHealth{})
		if noHealth == nil && len(health.Findings) != 2 {
			return fmt.Errorf("the findings are %v", health.Findings)
		}
		if err := errors.Join(noShape, noPool, noHealth); err != nil || len(pool.Entities) == 0 {
			return fmt.Errorf("the pool is %v: %w", pool, err)
		}
		return nil
	})
	return newAskedServer(t, identity, below.Addr), controller
}

// fetch asks the API, and holds the request and the response against its description.
func (s *askedServer) fetch(t *testing.T, route, posted string) (status int, body string) {
	method := http.MethodGet
	if posted != "" {
		method = http.MethodPost
	}
	request, _ := http.NewRequestWithContext(t.Context(), method, s.base+route, strings.NewReader(posted))
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	if err != nil {
		t.Fatal(err)
	}

	router, err := legacy.NewRouter(s.description)
	if err != nil {
		t.Fatal(err)
	}
	described, _, err := router.FindRoute(request)
	if err != nil {
		t.Fatalf("%s is not described: %v", route, err)
	}
	options := &openapi3filter.Options{ExcludeRequestBody: true, AuthenticationFunc: openapi3filter.NoopAuthenticationFunc}
	input := &openapi3filter.RequestValidationInput{Request: request, Route: described, Options: options}
	if err := errors.Join(
		openapi3filter.ValidateRequest(t.Context(), input),
		openapi3filter.ValidateResponse(t.Context(), &openapi3filter.ResponseValidationInput{
			RequestValidationInput: input,
			Status:                 response.StatusCode,
			Header:                 response.Header,
			Body:                   io.NopCloser(bytes.NewReader(content)),
		}),
	); err != nil {
		t.Errorf("%s differs from its description: %v", route, err)
	}
	return response.StatusCode, string(content)
}

// A typedQuestion is one as a Go program asks it.
type typedQuestion struct {
	kind *answer.Kind
	ask  func(context.Context, *client.Client) (any, error)
}

func typed[A any](question api.Question[A]) typedQuestion {
	return typedQuestion{
		kind: answer.KindOf(question),
		ask:  func(ctx context.Context, c *client.Client) (any, error) { return client.Ask(ctx, c, question) },
	}
}

// printed returns what a command would print of the client's answer, by another way than the command's.
func (q typedQuestion) printed(t *testing.T, c *client.Client) string {
	answered, err := q.ask(t.Context(), c)
	if err != nil {
		t.Fatal(err)
	}
	if document, isDocument := answered.(*api.Document); isDocument {
		return string(document.Content)
	}

	encoded, err := json.MarshalIndent(answered, "", "  ")
	if err != nil {
		t.Fatal(err)
	}
	return string(encoded) + "\n"
}

func TestTheCommandTheAPIAndTheClientGiveOneAnswer(t *testing.T) {
	t.Parallel()
	domain, controller := startAskedServers(t)
	const plan = `graph G { gpu1:eth0 -- leaf1:1; gpu2:eth0 -- leaf1:7; gpu8:eth0 -- leaf2:8 }`
	const table = "Host;NIC;Switch;Port\r\ngpu1;eth0;leaf1;1\r\ngpu2;eth0;leaf1;7\r\n"

	asked := map[*answer.Kind]bool{}
	for _, c := range []struct {
		server         *askedServer
		command, route string
		posted         string
		question       typedQuestion
		has            string
	}{
		{server: controller, command: "topology", route: "topology", question: typed(api.Topology{}), has: `"role": "switch"`},
		{server: domain, command: "topology", route: "topology", question: typed(api.Topology{}), has: `refused \u003cat once`},
		{
			server: controller, command: "topology --compute-only", route: "topology?compute-only=true",
			question: typed(api.Topology{ComputeOnly: true}), has: `"segments"`,
		},
		{
			server: domain, command: "neighbors --node GPU1.example.net", route: "neighbors?node=GPU1.example.net",
			question: typed(api.Neighbors{Node: "GPU1.example.net"}), has: `"system-name": "leaf1"`,
		},
		{
			server: controller, command: "place --gpus 12 --domain east", route: "place?gpus=12&domain=east",
			question: typed(api.Place{GPUs: 12, Domain: "east"}), has: "(spine); nothing closer has enough. Left out: 1 node with a finding.",
		},
		{server: domain, command: "show gpu1", route: "show?node=gpu1", question: typed(api.Show{Node: "gpu1"}), has: `"state": "live"`},
		{server: controller, command: "show leaf1", route: "show?node=leaf1", question: typed(api.Show{Node: "leaf1"}), has: `"user": "ann"`},
		{
			server: controller, command: "impact leaf2 gpu1:eth0", route: "impact?node=leaf2,gpu1:eth0",
			question: typed(api.Impact{Node: "leaf2,gpu1:eth0"}), has: `"port": "eth0"`,
		},
		{server: controller, command: "impact leaf2", route: "impact?node=leaf2", question: typed(api.Impact{Node: "leaf2"}), has: `"gpu3"`},
		{
			server: domain, command: "history --node gpu[1,9] --until 2020-01-01", route: "history?node=gpu[1,9]&until=2020-01-01",
			question: typed(api.History{Node: "gpu[1,9]", Until: time.Date(2020, 1, 2, 0, 0, 0, 0, time.UTC)}), has: `"last": "2001-09-09T01:46:40Z"`,
		},
		{server: domain, command: "check health", route: "check/health", question: typed(api.CheckHealth{}), has: `"status": "critical"`},
		{server: controller, command: "check health", route: "check/health", question: typed(api.CheckHealth{}), has: `"gpu1 mlx5_0"`},
		{
			server: controller, command: "check health --node gpu[2-3]", route: "check/health?node=gpu[2-3]",
			question: typed(api.CheckHealth{Node: "gpu[2-3]"}), has: `"cause": {`,
		},
		{
			server: controller, command: "check cabling --planned-nodes PLAN", route: "check/cabling?planned-nodes=true", posted: plan,
			question: typed(api.CheckCabling{Plan: []byte(plan), PlannedNodes: true}), has: `"verdict": "miswired"`,
		},
		{
			server: controller, command: "check cabling PLAN", route: "check/cabling", posted: table,
			question: typed(api.CheckCabling{Plan: []byte(table)}), has: `"correct": 1`,
		},
		{server: domain, command: "token list", route: "token/list", question: typed(api.TokenList{}), has: `"state": "expired"`},
		{server: domain, command: "target list", route: "target/list", question: typed(api.TargetList{}), has: `"state": "failed"`},
		{server: domain, command: "maintenance list", route: "maintenance/list", question: typed(api.MaintenanceList{}), has: `"user": "ann"`},
		{server: domain, command: "diagnose gpu1 gpu3", route: "diagnose?hosts=gpu1,gpu3", question: typed(api.Diagnose{Hosts: "gpu1,gpu3"}), has: `"over-threshold"`},
		{server: domain, command: "diagnose --job 4711", route: "diagnose?job=4711", question: typed(api.Diagnose{Job: "4711"}), has: `"suspects": []`},
		{server: domain, command: "sync show", route: "sync/show", question: typed(api.SyncShow{}), has: `"id": "4711"`},
		{server: domain, command: "pool list", route: "pool/list", question: typed(api.PoolList{}), has: `"expires": "2033-`},
		{server: controller, command: "pool list", route: "pool/list", question: typed(api.PoolList{}), has: `"domain": "east"`},
		{server: domain, command: "pool audit --id job", route: "pool/audit?id=job", question: typed(api.PoolAudit{ID: "job"}), has: `"action": "request"`},
		{server: domain, command: "pool quota list", route: "pool/quota/list", question: typed(api.PoolQuotaList{}), has: `"limit": 4`},
		{server: domain, command: "qp policy show", route: "qp/policy/show", question: typed(api.QPPolicyShow{}), has: `"threshold": 7`},
		{server: domain, command: "qp show", route: "qp/show", question: typed(api.QPShow{}), has: `"swaps": 3`},
		{
			server: controller, command: "qp show --node gpu[1-2] --nic mlx5_0", route: "qp/show?node=gpu[1-2]&nic=mlx5_0",
			question: typed(api.QPShow{Node: "gpu[1-2]", NIC: "mlx5_0"}), has: `"activity": 9`,
		},
		{server: domain, command: "cluster show", route: "cluster/show", question: typed(api.ClusterShow{}), has: `"no answer"`},
		{server: controller, command: "export slurm", route: "export/slurm", question: typed(api.ExportSlurm{}), has: "Nodes=gpu[1-2]"},
		{
			server: controller, command: "export slurm-yaml --full-names", route: "export/slurm-yaml?full-names=true",
			question: typed(api.ExportSlurmYAML{FullNames: true}), has: "gpu[1-2]",
		},
		{server: controller, command: "export slurm-block", route: "export/slurm-block", question: typed(api.ExportSlurmBlock{}), has: "Nodes=gpu3\nBlockSizes=1"},
		{server: controller, command: "export nfd", route: "export/nfd", question: typed(api.ExportNFD{}), has: "NodeFeature"},
		{server: controller, command: "export nfd --node gpu3", route: "export/nfd?node=gpu3", question: typed(api.ExportNFD{Node: "gpu3"}), has: "tier-0=leaf2"},
		{server: controller, command: "export csv", route: "export/csv", question: typed(api.ExportCSV{}), has: "leaf2"},
		{
			server: controller, command: "export dot --partial", route: "export/dot?partial=true",
			question: typed(api.ExportDOT{Export: api.Export{Partial: true}}), has: `"gpu3":"eth0"`,
		},
		{
			server: controller, command: "export svg --color cpus --width 800", route: "export/svg?color=cpus&width=800",
			question: typed(api.ExportSVG{Color: "cpus", Width: 800}), has: ">gpu3<",
		},
		{server: controller, command: "export rfc8345", route: "export/rfc8345", question: typed(api.ExportRFC8345{}), has: `"ietf-network:networks"`},
		{
			server: controller, command: "export rfc8345 -o xml", route: "export/rfc8345?output=xml",
			question: typed(api.ExportRFC8345{Output: "xml"}), has: "<networks",
		},
	} {
		asked[c.question.kind] = true
		t.Run(c.command, func(t *testing.T) {
			args := append(strings.Fields(c.command), c.server.flags...)
			for i := range args {
				args[i] = strings.Replace(args[i], "PLAN", tempFile(t, "plan", c.posted), 1)
			}
			if !strings.HasPrefix(c.command, "export") {
				args = append(args, "-o", "json")
			}

			printed, stderr, _ := execute(t, args...)
			if !strings.Contains(printed, c.has) {
				t.Fatalf("the command lacks %s:\n%s%s", c.has, printed, stderr)
			}
			if status, served := c.server.fetch(t, c.route, c.posted); status != http.StatusOK || served != printed {
				t.Errorf("the API gives status %d, and differs from the command:\n%s", status, cmp.Diff(printed, served))
			}
			if diff := cmp.Diff(printed, c.question.printed(t, c.server.client)); diff != "" {
				t.Errorf("the client differs from the command:\n%s", diff)
			}
		})
	}

	for _, kind := range answer.Kinds {
		if !asked[kind] {
			t.Errorf("add a case for %s", kind.Name)
		}
	}
}

func TestTheCommandTheAPIAndTheClientGiveOneRefusal(t *testing.T) {
	t.Parallel()
	_, controller := startAskedServers(t)

	for _, c := range []struct {
		command, route string
		question       typedQuestion
		status         int
		code           api.Code
	}{
		{command: "place", route: "place", question: typed(api.Place{}), status: 400, code: api.ErrInvalid},
		{command: "place --gpus 99", route: "place?gpus=99", question: typed(api.Place{GPUs: 99}), status: 409, code: api.ErrNoRoom},
		{command: "impact gpu7", route: "impact?node=gpu7", question: typed(api.Impact{Node: "gpu7"}), status: 404, code: api.ErrNotFound},
		{command: "diagnose --job 9", route: "diagnose?job=9", question: typed(api.Diagnose{Job: "9"}), status: 404, code: api.ErrNotFound},
		{command: "history --node gpu[1-", route: "history?node=gpu[1-", question: typed(api.History{Node: "gpu[1-"}), status: 400, code: api.ErrInvalid},
		{command: "neighbors", route: "neighbors", question: typed(api.Neighbors{}), status: 400, code: api.ErrInvalid},
		{command: "pool audit", route: "pool/audit", question: typed(api.PoolAudit{}), status: 404, code: api.ErrWrongServer},
		{command: "export nfd --node spine", route: "export/nfd?node=spine", question: typed(api.ExportNFD{Node: "spine"}), status: 409, code: api.ErrConflict},
		{command: "export svg --width 5", route: "export/svg?width=5", question: typed(api.ExportSVG{Width: 5}), status: 400, code: api.ErrInvalid},
	} {
		t.Run(c.command, func(t *testing.T) {
			_, err := c.question.ask(t.Context(), controller.client)
			failure, isTyped := errors.AsType[*api.Error](err)
			if !isTyped || !errors.Is(err, c.code) || strings.Contains(err.Error(), "--") {
				t.Fatalf("the client gives %#v", err)
			}

			status, body := controller.fetch(t, c.route, "")
			served := new(api.Error)
			if err := json.Unmarshal([]byte(body), served); err != nil || status != c.status || !cmp.Equal(served, failure) {
				t.Errorf("the API gives status %d and %s, and the client %+v", status, body, failure)
			}

			withFlags := failure.Message
			for _, name := range failure.Parameters {
				withFlags = strings.ReplaceAll(withFlags, "`"+name+"`", "--"+name)
			}
			if said := refuse(t, append(strings.Fields(c.command), controller.flags...)); said != "rackvane: "+withFlags+"\n" {
				t.Errorf("the command says %q, and the client %q", said, failure.Message)
			}
		})
	}
}
