package client

import (
	"cmp"

	"github.com/rackvane/rackvane/client/api"
	"github.com/rackvane/rackvane/internal/answer"
	"github.com/rackvane/rackvane/internal/domain/lldpid"
	"github.com/rackvane/rackvane/internal/fabric/hostlist"
	"github.com/rackvane/rackvane/internal/fabric/names"
)

// keysOf returns a key for each node of a host list, in a table whose rows may name nodes
// that are not known yet. A node that has a row keeps that row's spelling, so that it
// never gets two.
func keysOf(list string, existing []string) ([]string, error) {
	listed, err := hostlist.Expand(list)
	if err != nil {
		return nil, answer.Errorf(api.ErrInvalid, "%v", err)
	}

	var rows names.Index[string]
	note := func(key string) {
		mac, _ := lldpid.MAC(key)
		rows.Put(cmp.Or(mac, key), key, key)
	}
	for _, key := range existing {
		note(key)
	}

	var keys []string
	seen := map[string]bool{}
	for _, key := range listed {
		switch matches := rows.Matches(key); len(matches) {
		case 0:
			note(key)
		case 1:
			key = matches[0]
		default:
			return nil, answer.Errorf(api.ErrAmbiguous, "%q fits both %s and %s; give one of those", key, matches[0], matches[1])
		}

		if !seen[key] {
			keys, seen[key] = append(keys, key), true
		}
	}
	return keys, nil
}

// mention returns a further sentence of a summary, unless it would be about no node.
func mention(what string, nodes []string) string {
	if len(nodes) == 0 {
		return ""
	}
	return ". " + what + ": " + hostlist.Compress(nodes)
}
