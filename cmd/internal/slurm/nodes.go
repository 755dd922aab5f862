package slurm

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/rackvane/rackvane/cmd/internal/adapter"
	"github.com/rackvane/rackvane/internal/text"
	"github.com/rackvane/rackvane/internal/text/pattern"
)

// nodeFormat has the one field of free text last.
const nodeFormat = "NodeList:|,StateComplete:|,CPUsState:|,GresUsed:|,Gres:|,Reason:"

var (
	nodeLine = pattern.New(`^([^\s|]+)\|([^\s|]+)\|(\d+)/\d+/\d+/(\d+)\|([^|]*)\|([^|]*)\|(.*)$`)
	// closedStates are those in which Slurm starts no job until somebody acts. A node that
	// merely does not respond is not among them: all are so for a moment after a change.
	closedStates = []string{"drain", "down", "fail", "invalid_reg"}
)

// A node is as sinfo tells it, with all that jobs hold on it.
type node struct {
	adapter.Node
	gpus, cpus int
}

func readNodes(ctx context.Context, narrowing ...string) ([]node, error) {
	output, err := run(ctx, "sinfo", append([]string{"--all", "--Node", "--noheader", "--Format=" + nodeFormat}, narrowing...)...)
	if err != nil {
		return nil, err
	}
	return parseNodes(output)
}

// parseNodes returns each node once, though sinfo has a line for each of its partitions.
func parseNodes(output string) (nodes []node, _ error) {
	for line := range strings.Lines(output) {
		fields := nodeLine.FindStringSubmatch(strings.TrimSpace(line))
		if fields == nil {
			continue // The rest of a reason.
		}

		n := node{Node: adapter.Node{Name: fields[1], GPUs: countGPUs(fields[6])}, gpus: countGPUs(fields[5])}
		n.cpus, _ = strconv.Atoi(fields[3])
		n.CPUs, _ = strconv.Atoi(fields[4])
		n.Closed, n.Mark = closure(strings.Split(strings.ToLower(fields[2]), "+"), fields[7])
		nodes = append(nodes, n)
	}

	if len(nodes) == 0 {
		return nil, fmt.Errorf("sinfo lists no node; check that this user may see them, and that Slurm is 21.08 or later: it said %.80q", output)
	}

	slices.SortStableFunc(nodes, func(a, b node) int { return text.CompareNatural(a.Name, b.Name) })
	return slices.CompactFunc(nodes, func(a, b node) bool { return a.Name == b.Name }), nil
}

// closure tells a drain of ours from all else that keeps jobs off a node. A node has one
// reason, so another's closes it whatever its state.
func closure(states []string, reason string) (closed, mark string) {
	if reason == "none" {
		reason = ""
	}
	if slices.Contains(states, "drain") && strings.HasPrefix(reason, adapter.MarkPrefix) {
		mark, reason = reason, ""
		states = slices.DeleteFunc(states, func(state string) bool { return state == "drain" })
	}

	for _, state := range states {
		if state = strings.TrimRight(state, "*~#!%$@^-"); slices.Contains(closedStates, state) {
			return cmp.Or(reason, state), mark
		}
	}
	return reason, mark
}

// gpuEntry matches gpu:2, gpu:h100:2(IDX:0,3), gpu:(null):2(IDX:0-1) and gpu:h100(CNT:2).
var gpuEntry = pattern.New(`(?:^|,)gpu(?::(?:\(null\)|[^:,(]+))??(?::(\d+)(?:\([^)]*\))?|\(CNT:(\d+)\))(?:,|$)`)

// countGPUs sums the GPUs of a list of generic resources.
func countGPUs(list string) (gpus int) {
	for {
		at := gpuEntry.Regexp().FindStringSubmatchIndex(list)
		if at == nil {
			return gpus
		}

		n, _ := strconv.Atoi(string(gpuEntry.Regexp().ExpandString(nil, "$1$2", list, at)))
		gpus, list = gpus+n, list[at[1]:]
	}
}
