package dashboard

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rackvane/rackvane/client/api"
	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/internal/fabric/drawing"
)

// jobSearchedFor reads a search such as "gpu[01-16]", "diagnose gpu01" or "job 4711".
func (r reader) jobSearchedFor() (q api.Diagnose, isJob bool) {
	words := strings.Fields(r.search)
	switch {
	case len(words) == 2 && strings.EqualFold(words[0], "job"):
		return api.Diagnose{Job: words[1]}, true
	case len(words) > 1 && strings.EqualFold(words[0], "diagnose"):
		return api.Diagnose{Hosts: strings.Join(words[1:], ",")}, true
	case len(words) != 1:
		return q, false
	}

	hosts, _ := r.known.Directory().FindAll(r.search)
	return api.Diagnose{Hosts: r.search}, len(hosts) > 1 && !slices.ContainsFunc(hosts, (*fabric.Node).IsSwitch)
}

func (r reader) diagnosis(q api.Diagnose) []*section {
	diagnosed, err := ask(r.edition, q)
	if err != nil {
		return []*section{{Note: err.Error()}}
	}

	suspects := &section{
		Title: drawing.Counted(len(diagnosed.Suspects), "suspect"),
		Empty: "None in what was checked.",
		Note:  fmt.Sprintf("%s. Checked: %s.", diagnosed.Spread.Summary, strings.Join(diagnosed.Checked, "; ")),
		limit: longList,
	}
	for _, suspect := range diagnosed.Suspects {
		name := r.nodeCell(suspect.ID, suspect.Node)
		for _, f := range suspect.Findings {
			suspects.add(name.above(f.Subject+": "+f.Reason), cell{Text: f.Kind, Class: classOf(gradeOf(f))})
		}
		for _, difference := range suspect.Differences {
			suspects.add(name.above(difference.String()), cell{Text: "differs", Class: doubtful})
		}
		for _, flap := range suspect.Flaps {
			suspects.add(name.above(flap.Subject+" went down "+drawing.Counted(flap.Count, "time")), timeCell(flap.Last))
		}
	}

	unseen := &section{Title: "Not seen", limit: longList}
	for _, sentence := range diagnosed.Unknown {
		unseen.add(plain(sentence + "."))
	}
	return []*section{suspects, unseen.unlessEmpty()}
}
