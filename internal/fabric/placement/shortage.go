package placement

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rackvane/rackvane/mib"
)

// shortage says what is lacking with the choice of models that comes nearest.
func (r Request) shortage(s *mib.Snapshot, all stock) error {
	var nearest []*Share
	for i, c := range r.choices(all) {
		offers, _ := r.leadAlone(c).offers(s, all)
		if i == 0 || totalFree(offers) > totalFree(nearest) {
			r.choice, nearest = c, offers
		}
	}

	message := fmt.Sprintf("%s: %s", r.Amount, strings.Join(r.lacks(s, all, nearest), "; "))
	if unusable := r.unusable(s, all); len(unusable) > 0 {
		message += "; " + r.unusableTitle() + ": " + strings.Join(unusable, ", ")
	}
	if untold := r.untold(); untold != "" {
		message += "; not considered: " + untold
	}
	return fmt.Errorf("%w %s", ErrNoRoom, message)
}

func (r Request) unusableTitle() string {
	if r.lead() == Nodes {
		return "unusable" // They need not be idle.
	}
	return "idle but unusable"
}

// leadAlone returns the request for a choice of the leading class, without the rest.
func (r Request) leadAlone(c choice) Request {
	var alone Amount
	alone[r.lead()] = r.Amount[r.lead()]
	r.Amount, r.choice = alone, c
	return r
}

// lacks has a phrase for each class that is short, given the offers of the leading one.
func (r Request) lacks(s *mib.Snapshot, all stock, offers []*Share) (phrases []string) {
	lead, idle := r.lead(), totalFree(offers)
	if lead == Nodes {
		return []string{fmt.Sprintf("only %d can be had", idle)}
	}
	if idle == 0 && r.untold() != "" {
		return []string{"none is known to be free"}
	}
	if idle < r.Amount[lead] {
		return []string{fmt.Sprintf("%s short, with %d whole and free", so(r.Amount[lead]-idle, lead), idle)}
	}

	for class := lead + 1; class < len(r.Amount); class++ {
		beside := 0
		for _, offer := range offers {
			beside += r.idle(offer.Node, all[offer.Node.Index], class)
		}

		pair := r.leadAlone(r.choice)
		pair.Amount[class] = r.Amount[class]
		paired, _ := pair.offers(s, all)

		if beside < r.Amount[class] {
			phrases = append(phrases, fmt.Sprintf("%s short, with %d free beside the %s", so(r.Amount[class]-beside, class), beside, idleOnes(idle, lead)))
		} else if totalFree(paired) < r.Amount[lead] {
			phrases = append(phrases, fmt.Sprintf("%ss are short beside the %s, of which only %d have their share on the same node",
				nouns[class], idleOnes(idle, lead), totalFree(paired)))
		}
	}

	if len(phrases) == 0 {
		return []string{fmt.Sprintf("too few of the %s have both accelerators and CPUs on the same node", idleOnes(idle, lead))}
	}
	return phrases
}

func so(many, class int) (a Amount) {
	a[class] = many
	return a
}

func idleOnes(n, class int) string {
	return strings.Replace(so(n, class).String(), " ", " idle ", 1)
}

// unusable counts what else of the leading class is idle, by why it is of no use.
func (r Request) unusable(s *mib.Snapshot, all stock) (notes []string) {
	anyModel, chosen := r.leadAlone(choice{}), r.leadAlone(r.choice)
	otherModels := "of other or unknown models"
	if r.Model == "" {
		otherModels = "of other models, which one job is not given together"
	}

	counts := map[string]int{}
	for _, resting := range anyModel.resting(s, all) {
		counts[inMaintenance] += resting
	}
	for _, n := range r.nodes {
		idle, why := anyModel.offer(n, all[n.Index]).free, r.exclusion(s, n)
		if why == "" {
			idle, why = idle-chosen.offer(n, all[n.Index]).free, otherModels
		}
		if n.MemberOf == nil {
			counts[why] += idle
		}
	}

	for why, n := range counts {
		if n > 0 {
			notes = append(notes, fmt.Sprintf("%d %s", n, why))
		}
	}
	slices.Sort(notes)
	return notes
}
