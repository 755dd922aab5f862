package main

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/rackvane/rackvane/client"
	"github.com/rackvane/rackvane/client/api"
)

func (s *cabledSite) report(report api.SchedulerReport) *client.Client {
	s.Helper()
	c, err := client.New(client.Config{Server: s.flags[1], Cert: s.flags[3], Key: s.flags[5], CA: s.flags[7]})
	if err != nil {
		s.Fatal(err)
	}
	s.Cleanup(func() { c.Close() })

	if err := c.Report(s.Context(), report); err != nil {
		s.Fatal(err)
	}
	return c
}

func TestWhatASchedulerHoldsStaysHeldUntilItIsForgotten(t *testing.T) {
	t.Parallel()
	s := newCabledSite(t, smallFabric...)
	adapter := s.report(api.SchedulerReport{Name: "slurm", ValidFor: time.Second, Nodes: []api.SchedulerNode{
		{Name: "GPU1.example.net", Jobs: []api.Job{{ID: "7", GPUs: 6}}},
		{Name: "gpu2", Drained: true, Reason: "by\nhand"},
		{Name: "gpu3", Jobs: []api.Job{{ID: "7", GPUs: 1}}},
		{Name: "elsewhere", Jobs: []api.Job{{ID: "8", GPUs: 1}}},
	}})

	s.await(1, "with 9 whole and free; jobs hold 7 GPUs; drained: 1 node", "place", "--gpus", "10")
	s.await(0, "not one node of the fabric", "sync", "show")
	s.await(0, "Spread: 2 hosts", "diagnose", "--job", "7")
	if jobs := decode[api.ImpactAnswer](t, s.command("impact", "leaf2")...).Jobs; len(jobs) != 1 || strings.Join(jobs[0].Lost, ",") != "gpu3" {
		t.Errorf("the jobs that are hit: %+v", jobs)
	}

	s.await(1, "stale-scheduler", "check", "health")
	s.await(0, "What a scheduler holds is stale", "place", "--gpus", "9")
	s.await(1, "with 9 whole and free", "place", "--gpus", "10")

	_, err := adapter.StartMaintenance(t.Context(), api.MaintenanceStart{Nodes: "gpu1", For: time.Hour})
	if !errors.Is(err, api.ErrDenied) {
		t.Errorf("an adapter's user starts maintenance: %v", err)
	}

	s.await(0, "Forgotten", "sync", "forget", "slurm")
	s.await(0, "gpu[1-3]", "place", "--gpus", "24", "-o", "hostlist")
	s.await(0, "HEALTH OK", "check", "health")
	refuse(t, s.command("sync", "forget", "slurm"), "no scheduler")
}

func TestPlaceForScripts(t *testing.T) {
	t.Parallel()
	s := newCabledSite(t, smallFabric...)
	s.report(api.SchedulerReport{Name: "slurm", ValidFor: time.Hour, Nodes: []api.SchedulerNode{{Name: "GPU1", Jobs: []api.Job{{ID: "7", CPUs: 1}}}}})
	s.await(0, "GPU1,gpu2\n", "place", "--gpus", "16", "-o", "hostlist")
	s.await(0, "HEALTH OK", "check", "health")

	for _, c := range []struct {
		flags  string
		status int
		stdout string
	}{
		{flags: "--gpus 9 --among gpu[2-3] -o hostlist", stdout: "gpu[2-3]\n"},
		{flags: "--gpus 8 --among gpu[1-3] --exclude gpu1,GPU2 -o HOSTLIST", stdout: "gpu3\n"},
		{flags: "--gpus 9 --whole-nodes -o hostlist", stdout: "gpu[2-3]\n"},
		{flags: "--gpus 1 --whole-nodes -o json", stdout: `"gpus": 8`},
		{flags: "--gpus 17 --whole-nodes -o json", status: 1, stdout: `"code": "no-room"`},
		{flags: "--gpus 9 --among gpu1 -o hostlist", status: 1},
		{flags: "--gpus 1 --among= -o hostlist", status: 1},
		{flags: "--gpus 1 --exclude gpu9 -o json", status: 2},
		{flags: "--gpus 1 --among gpu[1-", status: 2},
		{flags: "--gpus many", status: 2},
		{flags: "--gpus 1 -o yaml", status: 2},
		{flags: "--among=", status: 2},
	} {
		stdout, stderr, status := execute(t, s.command(append([]string{"place"}, strings.Fields(c.flags)...)...)...)
		if status != c.status || !strings.Contains(stdout, c.stdout) || (stdout == "") != (c.stdout == "") || (stderr == "") != (status == 0) {
			t.Errorf("%s: status %d:\n%s%s", c.flags, status, stdout, stderr)
		}
	}

	if _, stderr, status := execute(t, "place", "--gpus", "1"); status != 2 {
		t.Errorf("without a server: status %d: %s", status, stderr)
	}
}
