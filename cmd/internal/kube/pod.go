package kube

import (
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/rackvane/rackvane/client/api"
)

// A pod is what is read of a v1.Pod.
type pod struct {
	Spec struct {
		NodeName       string      `json:"nodeName"`
		InitContainers []container `json:"initContainers"`
		Containers     []container `json:"containers"`
	} `json:"spec"`
}

type container struct {
	RestartPolicy string `json:"restartPolicy"`
	Resources     struct {
		// The API server fills these in from the limits.
		Requests map[string]resource.Quantity `json:"requests"`
	} `json:"resources"`
}

func (p *pod) job(id string, gpuResources []string) api.Job {
	job := api.Job{ID: id, CPUs: p.request("cpu")}
	for _, name := range gpuResources {
		job.GPUs += p.request(name)
	}
	return job
}

// request returns the most that the pod's containers need of a resource at one time, rounded
// up. Init containers run one by one, but those that always restart stay beside all later ones.
func (p *pod) request(name string) int {
	var running, peak int64 // In thousandths.
	for _, c := range p.Spec.InitContainers {
		amount := c.Resources.Requests[name]
		peak = max(peak, running+amount.MilliValue())
		if c.RestartPolicy == "Always" {
			running += amount.MilliValue()
		}
	}

	for _, c := range p.Spec.Containers {
		amount := c.Resources.Requests[name]
		running += amount.MilliValue()
	}
	return int((max(peak, running) + 999) / 1000)
}
