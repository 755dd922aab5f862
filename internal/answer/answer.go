// Package answer is the one home of every read-only question. The commands and the
// client ask it of what they read over gNMI, and the API and the page of the role's
// own store, so all four get the same answer.
package answer

import (
	"context"
	"errors"
	"fmt"
	"reflect"

	"github.com/rackvane/rackvane/client/api"
)

// Kinds has every question. An entry is all that the API, its description and the
// client need.
var Kinds = []*Kind{
	define("topology", topology, "Show nodes, their free compute and their cables, from a collector or a controller"),
	define("neighbors", neighbors, "Show LLDP neighbours"),
	define("show", show, "Show one node whole: its devices, ports, findings, maintenance and grants"),
	define("place", place, "Find the tightest set of nodes that has this much compute free"),
	define("impact", impactOf, "Show what is cut off, split or slowed if nodes or cables fail"),
	define("diagnose", diagnose, "Rank what may be slowing a job, among its hosts, GPUs, cables and switches"),
	define("history", history, "Show the latest changes to nodes, links and grants, and what flaps"),
	define("check health", checkHealth, "List what is wrong"),
	define("check cabling", checkCabling, "Hold the cables against a plan, in DOT or CSV"),
	define("token list", tokenList, "Show the tokens with which nodes join, and how many have"),
	define("target list", targetList, "Show what is read, what named it, and whether it answers"),
	define("maintenance list", maintenanceList, "Show the nodes and ports in maintenance, until when, and who asked"),
	define("sync show", syncShow, "Show what the schedulers hold, and which of their nodes are fit for work"),
	define("pool list", poolList, "Show the entities, who holds them, and the requests"),
	define("pool audit", poolAudit, "Show who was given what, when and why"),
	define("pool quota list", poolQuotaList, "Show the quotas, of the settings and as they were set"),
	define("qp policy show", qpPolicyShow, "Show the stored policy and the overrides; what they leave out is up to the settings"),
	define("qp show", qpShow, "Show each NIC's activity and mode"),
	define("cluster show", clusterShow, "Show the members, the leader and each one's share"),
	define("export slurm", exportSlurm, "Write Slurm's topology.conf"),
	define("export slurm-yaml", exportSlurmYAML, "Write Slurm's topology.yaml"),
	define("export slurm-block", exportSlurmBlock, "Write Slurm's topology.conf with a block for each NVLink domain (untried on Slurm)"),
	define("export nfd", exportNFD, "Write Kubernetes node labels, for Node Feature Discovery"),
	define("export csv", exportCSV, "Write a row for each cable"),
	define("export dot", exportDOT, "Write today's cabling as a plan for 'check cabling'"),
	define("export svg", exportSVG, "Draw the fabric, as the web page does"),
	define("export rfc8345", exportRFC8345, "Write the topology in the IETF's network model"),
}

// A Kind is one type of question.
type Kind struct {
	// Name is the words of its command, and with slashes its route.
	Name    string
	Summary string

	Question, Answer reflect.Type
	Parameters       []Parameter

	answer func(source, any) (any, error)
}

// define makes a kind of the function that answers it. That checks the question
// first, and then reads what it needs from the source.
func define[Q api.Question[A], A any](name string, answer func(source, Q) (*A, error), summary string) *Kind {
	return &Kind{
		Name:       name,
		Summary:    summary,
		Question:   reflect.TypeFor[Q](),
		Answer:     reflect.TypeFor[A](),
		Parameters: parametersOf(reflect.TypeFor[Q]()),
		answer:     func(src source, q any) (any, error) { return answer(src, q.(Q)) },
	}
}

// KindOf returns the kind of a question, or of a pointer to one. It is nil for anything else.
func KindOf(question any) *Kind {
	value := reflect.Indirect(reflect.ValueOf(question))
	for _, kind := range Kinds {
		if value.IsValid() && value.Type() == kind.Question {
			return kind
		}
	}
	return nil
}

// Ask answers a question once. It waits a while for a server that is starting. Its
// error is an *api.Error, or else the reader's.
func Ask[A any](ctx context.Context, from Reader, q api.Question[A]) (*A, error) {
	return ask(source{ctx: ctx, reader: from}, q)
}

// AskAny is Ask for a question whose type is known only by its Kind.
func AskAny(ctx context.Context, from Reader, question any) (any, error) {
	return source{ctx: ctx, reader: from}.ask(question)
}

// AskNow is Ask for a caller that will ask again after the next change. It never
// waits, gives a pool that is not known with its gaps, and may return ErrChanging.
func AskNow[A any](ctx context.Context, from Reader, q api.Question[A]) (*A, error) {
	return ask(source{ctx: ctx, reader: from, watched: true}, q)
}

// ErrChanging is a change of which only a part has been read. The rest is on its way.
var ErrChanging = errors.New("the tables are in the midst of a change")

// Check returns what is wrong with a question in itself, without a server.
func Check(question any) error {
	_, err := AskAny(context.Background(), noReader{}, question)
	if errors.Is(err, errNoReader) {
		return nil
	}
	return err
}

func ask[A any](src source, q api.Question[A]) (*A, error) {
	answered, err := src.ask(q)
	if err != nil {
		return nil, err
	}
	return answered.(*A), nil
}

func (src source) ask(question any) (any, error) {
	kind := KindOf(question)
	if kind == nil {
		return nil, fmt.Errorf("%T is no question", question)
	}
	return kind.answer(src, reflect.Indirect(reflect.ValueOf(question)).Interface())
}
