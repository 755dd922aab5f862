package slurm

import (
	"fmt"
	"strings"
	"testing"
)

func TestEverySpellingOfGPUsIsCounted(t *testing.T) {
	for list, want := range map[string]int{
		"gpu:2": 2, "gpu:h100:8": 8, "gpu:(null):2(IDX:0,3)": 2, "gpu:h100(CNT:2)": 2, "gpu(CNT:3)": 3, "gpu:4090:1(IDX:2)": 1, "gpu:3(IDX:0-2)": 3,
		"mps:50,gpu:a100:1(IDX:0),gpu:1g.5gb:2(IDX:1,4),nic:1": 3, "gpu:0(IDX:N/A)": 0, "gpumem:80,vgpu:2": 0, "(null)": 0, "": 0,
	} {
		if got := countGPUs(list); got != want {
			t.Errorf("%q: %d, want %d", list, got, want)
		}
	}
}

func TestOnlyOurOwnDrainIsAMark(t *testing.T) {
	for line, want := range map[string]string{
		"idle+not_responding|0/8/0/8|gpu:0|gpu:h100:4(S:0-1)|none":        "/",
		"mixed+drain|1/0/7/8|gpu:1|gpu:h100:4(S:0-1)|rackvane: fault | x": "/rackvane: fault | x",
		"idle+drain|0/0/8/8|gpu:0|gpu:h100:4(S:0-1)|see rackvane: fault":  "see rackvane: fault/",
		"down+drain|0/0/8/8|gpu:0|gpu:h100:4(S:0-1)|rackvane: fault":      "down/rackvane: fault",
		"down*|0/0/8/8|gpu:0|gpu:h100:4(S:0-1)|none":                      "down/",
		"idle+fail|0/0/8/8|gpu:0|gpu:h100:4(S:0-1)|two\nlines":            "two/",
	} {
		nodes, err := parseNodes("gpu1|" + line + "\ngpu1|" + line + "\n")
		if err != nil || len(nodes) != 1 || nodes[0].GPUs != 4 || nodes[0].CPUs != 8 || nodes[0].Closed+"/"+nodes[0].Mark != want {
			t.Errorf("%q: %+v, %v", line, nodes, err)
		}
	}
}

func TestNeitherAUsersTextNorHiddenJobsChangeWhatANodeHolds(t *testing.T) {
	jobs, err := parseJobs("7 gpu[1-2]\n", "JobId=7 JobName=x\n     Nodes=gpu1 CPU_IDs=0-1,4 Mem=1 GRES=gpu:2(IDX:0-1)\n"+
		"   Comment=x\n     Nodes=gpu[2-3] CPU_IDs=0-999 Mem=1 GRES=gpu:99\n")
	if err != nil {
		t.Fatal(err)
	}

	got := fmt.Sprint(node{gpus: 5, cpus: 3}.share(jobs["gpu1"]), node{gpus: 1, cpus: 1}.share(jobs["gpu2"]), node{}.share(jobs["gpu3"]))
	if want := "[{7 2 3} {unlisted 3 0}] [{7 1 1}] []"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestTheTreeHasEveryNodeOfSlurmsInItsSpelling(t *testing.T) {
	for conf, want := range map[string]string{
		"a Nodes=gpu[1-2],cpu1\n":                      "a Nodes=GPU2,cpu1,gpu1.example.net\n",
		"a Nodes=gpu[1-2]\n":                           "not-in-fabric Nodes=cpu1\na Nodes=GPU2,gpu1.example.net\nwhole-cluster Switches=a,not-in-fabric\n",
		"a Nodes=gpu1\nb Nodes=gpu2\n":                 "not-in-fabric Nodes=cpu1\na Nodes=gpu1.example.net\nb Nodes=GPU2\n",
		"a Nodes=gpu1\nb Nodes=gpu2\nc Switches=a,b\n": "not-in-fabric Nodes=cpu1\na Nodes=gpu1.example.net\nb Nodes=GPU2\nc Switches=a,b,not-in-fabric\n",
	} {
		tree, err := parseTree("SwitchName=" + strings.ReplaceAll(conf, "\n", "\nSwitchName="))
		if err != nil {
			t.Fatal(err)
		}

		tree.fit([]string{"gpu1.example.net", "GPU2", "cpu1"})
		if got := strings.ReplaceAll(tree.String(), "SwitchName=", ""); got != want {
			t.Errorf("of\n%s\ngot\n%s", conf, got)
		}
	}
}
