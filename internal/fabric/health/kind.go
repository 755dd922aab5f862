// Package health is the one home of what is wrong: the catalogue of the kinds of
// finding, and the pure rules that find them.
//
// A rule judges one subject, such as a node, a cable or a row, and reads no clock. A
// World follows the tables, and runs a rule again only when its subject, or something
// beside that, has changed. Rules that need the whole fabric run in an Inspection.
package health

import (
	"cmp"
	"slices"
	"time"

	"github.com/rackvane/rackvane/internal/fabric/cabling"
	"github.com/rackvane/rackvane/yang"
)

// A Kind is one way in which something can be wrong.
type Kind struct {
	Name     string
	Severity yang.Severity
	// When says, for the manual, what raises it.
	When   string
	Remedy string

	// Own is true if the fault lies in the finding's node or cable, and harms work there.
	Own bool
	// Bearing says what a kind that is not Own means to a job that passes there.
	Bearing Bearing
	// Passing is true if it is part of every start, so that an alert should wait.
	Passing bool
	// Blinds is true if it leaves unknown what is wrong with any node of its domain.
	Blinds bool
	// AwaitsStart is true if it cannot be judged before every target has been tried.
	AwaitsStart bool
	// Wait is how long it must last before it shows. A rule may add to that.
	Wait time.Duration
	// HiddenBy names the earlier kinds that explain it, where they cover one of its sites.
	HiddenBy []string
	// Named is true if a cause that hides it gives its subject, since someone must be told.
	Named bool

	rules []rule
}

// A Bearing is what a finding means to a job. Zero is nothing.
type Bearing uint8

// The bearings.
const (
	Slows    Bearing = iota + 1 // It harms whatever passes its node or cable.
	Narrows                     // It harms what takes its switch's uplinks.
	Obscures                    // It may hide what does harm.
)

// KindOf returns the kind that has a name, or nil.
func KindOf(name string) *Kind {
	if i := Rank(name); i < len(Catalogue) {
		return Catalogue[i]
	}
	return nil
}

// Rank returns a kind's place in the catalogue. One of a later release comes last.
func Rank(name string) int {
	if i := slices.IndexFunc(Catalogue, func(k *Kind) bool { return k.Name == name }); i >= 0 {
		return i
	}
	return len(Catalogue)
}

// CompareKinds orders the names of kinds as the catalogue does.
func CompareKinds(a, b string) int { return cmp.Or(cmp.Compare(Rank(a), Rank(b)), cmp.Compare(a, b)) }

// A scope is a sort of subject.
type scope struct {
	sort  int
	table *yang.Table // For rows.
}

const (
	ofServer = iota
	ofTarget
	ofNode
	ofCable
	ofOwnRow
	ofToldRow
	ofPlan
	ofBlock
	ofShortfall
)

// A rule finds one kind in the subjects of one scope. Unless it says otherwise it
// runs only on a collector, and a controller shows what its domains have found.
type rule struct {
	scope scope
	roles yang.Roles
	// judge gets a subject of the scope's type. A rule of an inspection has inspect instead.
	judge   func(*World, any) *Finding
	inspect func(*Inspection, any) []*Finding
}

func newRule[S any](in scope, judge func(*World, S) *Finding) rule {
	return rule{scope: in, roles: yang.Collector, judge: func(w *World, subject any) *Finding { return judge(w, subject.(S)) }}
}

func (r rule) alsoOnController() rule {
	r.roles |= yang.Controller
	return r
}

// theServer runs after every change, so it must be cheap.
func theServer(judge func(*World) *Finding) rule {
	return newRule(scope{sort: ofServer}, func(w *World, _ server) *Finding { return judge(w) })
}

// eachTarget runs when a target's state changes, or who it or another says that it is.
func eachTarget(judge func(*World, *Target) *Finding) rule {
	return newRule(scope{sort: ofTarget}, judge)
}

// eachNode runs when a node, one of its cables or one of its targets changes, or the
// node beyond a lost cable.
func eachNode(judge func(*World, *Node) *Finding) rule {
	return newRule(scope{sort: ofNode}, judge)
}

// eachCable runs when a cable changes, or a node or port at its ends, or what is usual
// among its peers.
func eachCable(judge func(*World, *Cable) *Finding) rule {
	return newRule(scope{sort: ofCable}, judge)
}

// eachRow runs when a row of the server's own tree changes.
func eachRow[R yang.Row](judge func(*World, R) *Finding) rule {
	return newRule(scope{sort: ofOwnRow, table: yang.TableFor[R]()}, judge)
}

// eachToldRow runs when a row of a target's tree changes, while the target answers.
func eachToldRow[R yang.Row](judge func(*World, *Target, R) *Finding) rule {
	return newRule(scope{sort: ofToldRow, table: yang.TableFor[R]()}, func(w *World, t told) *Finding {
		return judge(w, t.target, t.row.(R))
	})
}

func inspecting[S any](sort int, inspect func(*Inspection, S) []*Finding) rule {
	return rule{scope: scope{sort: sort}, roles: yang.Collector, inspect: func(in *Inspection, subject any) []*Finding {
		return inspect(in, subject.(S))
	}}
}

// againstPlan runs for what a check against the cabling plan has found of type S: an error, or an Absence.
func againstPlan[S any](inspect func(*Inspection, S) *Finding) rule {
	return inspecting(ofPlan, func(in *Inspection, subject any) []*Finding {
		if found, isOne := subject.(S); isOne {
			return []*Finding{inspect(in, found)}
		}
		return nil
	})
}

// eachDifference runs for a cable with this verdict when that is new, or its nodes change.
func eachDifference(verdict cabling.Verdict, inspect func(*Inspection, cabling.Finding) *Finding) rule {
	return inspecting(ofPlan, func(in *Inspection, subject any) []*Finding {
		if difference, isOne := subject.(cabling.Finding); isOne && difference.Verdict == verdict {
			return []*Finding{inspect(in, difference)}
		}
		return nil
	})
}

// eachBlock runs when the cables of a group of hosts change, or what is usual for them.
func eachBlock(inspect func(*Inspection, block) []*Finding) rule { return inspecting(ofBlock, inspect) }

// eachShortfall runs likewise for a switch that has fewer uplinks than its peers.
func eachShortfall(inspect func(*Inspection, shortfall) []*Finding) rule {
	return inspecting(ofShortfall, inspect)
}

// A boundRule is a rule with its kind.
type boundRule struct {
	rule
	kind *Kind
	// rank puts a kind's first rule first, where several find the same thing.
	rank int
}

// rulesOf returns the rules that a role runs, by scope.
func rulesOf(role yang.Roles) map[scope][]boundRule {
	rules := map[scope][]boundRule{}
	for _, kind := range Catalogue {
		for rank, r := range kind.rules {
			if r.roles&role != 0 {
				rules[r.scope] = append(rules[r.scope], boundRule{rule: r, kind: kind, rank: rank})
			}
		}
	}
	return rules
}
