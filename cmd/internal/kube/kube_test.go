package kube

import (
	"encoding/json"
	"testing"

	"github.com/rackvane/rackvane/client/api"
)

func TestAPodHoldsTheMostThatItNeedsAtOneTime(t *testing.T) {
	const (
		one     = `{"resources": {"requests": {"nvidia.com/gpu": "1", "cpu": "250m"}}}`
		three   = `{"resources": {"requests": {"nvidia.com/gpu": "3"}}}`
		sidecar = `{"restartPolicy": "Always", "resources": {"requests": {"nvidia.com/gpu": "2"}}}`
		others  = `{"resources": {"requests": {"amd.com/gpu": "2", "nvidia.com/mig-1g.10gb": "1", "cpu": "2"}}}`
	)
	for _, c := range []struct {
		init, main string
		want       api.Job
	}{
		{main: one + "," + one + ",{}", want: api.Job{GPUs: 2, CPUs: 1}},
		{main: one + "," + others, want: api.Job{GPUs: 3, CPUs: 3}},
		{init: three + "," + one, main: one, want: api.Job{GPUs: 3, CPUs: 1}},
		{init: sidecar, main: three, want: api.Job{GPUs: 5}},
		{init: sidecar + "," + three, main: "{}", want: api.Job{GPUs: 5}},
		{init: three + "," + sidecar, main: "{}", want: api.Job{GPUs: 3}},
	} {
		var p pod
		if err := json.Unmarshal([]byte(`{"spec": {"initContainers": [`+c.init+`], "containers": [`+c.main+`]}}`), &p); err != nil {
			t.Fatal(err)
		}
		if got := p.job("", []string{"nvidia.com/gpu", "amd.com/gpu"}); got != c.want {
			t.Errorf("%s, then %s: got %+v, want %+v", c.init, c.main, got, c.want)
		}
	}
}

func TestLabelsGoOnlyToTheOneHostOfAName(t *testing.T) {
	document := new(api.Document)
	for _, host := range []string{"a.east.net", "a.west.net", "b"} {
		document.Content = append(document.Content,
			"---\n{metadata: {labels: {nfd.node.kubernetes.io/node-name: "+host+"}}, spec: {labels: {of: "+host+"}}}\n"...)
	}

	for _, c := range []struct {
		node, want      string
		silent, isKnown bool
	}{
		{node: "a.west.net", want: "a.west.net", isKnown: true},
		{node: "a.east", want: "a.east.net", isKnown: true},
		{node: "b.east.net", want: "b", silent: true, isKnown: true},
		{node: "a"},
		{node: "a.north.net", isKnown: true},
		{node: "a.north.net", silent: true},
	} {
		document.Silent = nil
		if c.silent {
			document.Silent = []string{"192.0.2.1:9339"}
		}
		if got, isKnown := parseExport(document).of(c.node); got["of"] != c.want || isKnown != c.isKnown {
			t.Errorf("%+v: got %v, %t", c, got, isKnown)
		}
	}
}
