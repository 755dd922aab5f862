package domain_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/collector"
	"github.com/rackvane/rackvane/internal/domain/poolgap"
	"github.com/rackvane/rackvane/internal/testenv"
	"github.com/rackvane/rackvane/southbound"
)

// expectFabric is expect without the targets, and with the pool's gaps.
func (s *site) expectFabric(from server, want string) {
	s.Helper()
	testenv.Eventually(s, func() error {
		snapshot, err := from.Fetch(s.Context(), southbound.Query{})
		words := slices.DeleteFunc(strings.Fields(summary(snapshot)), func(word string) bool { return strings.HasPrefix(word, "settings:") })
		for _, gap := range poolgap.In(snapshot) {
			words = append(words, gap.Domain+":"+gap.Kind.String())
		}
		if got := strings.Join(words, " "); err == nil && got != want {
			err = fmt.Errorf("got %q, want %q", got, want)
		}
		return err
	})
}

func TestControllersInALoopShowEveryDomainAndNoDeadOne(t *testing.T) {
	for name, lists := range map[string][]string{ // What each controller lists; a number is a controller.
		"itself":      {"east west 0"},
		"each other":  {"east 1", "west 0"},
		"a bystander": {"east west 1", "0"},
		"a ring":      {"east 1", "west 2", "0"},
		"a mesh":      {"east 1 2", "west 0 2", "0 1 2"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			s.plug("a", "b")
			servers := map[string]server{}
			for node, domain := range map[string]string{"a": "east", "b": "west"} {
				target, _ := s.agent(node, "")
				servers[domain] = s.start(collector.New, collector.Config{Common: s.serving(""), Domain: domain, Targets: []rackvane.Target{target}})
			}
			configs := make([]collector.Config, len(lists))
			for i := range lists {
				configs[i] = collector.Config{Common: s.serving(""), ForgetAfter: time.Hour}
				servers[fmt.Sprint(i)] = s.start(collector.NewController, configs[i])
			}
			listAllBut := func(gone ...string) {
				for i, list := range lists {
					configs[i].Domains = nil
					for _, name := range slices.DeleteFunc(strings.Fields(list), func(name string) bool { return slices.Contains(gone, name) }) {
						configs[i].Domains = append(configs[i].Domains, rackvane.Domain{Name: name, Target: rackvane.Target{Address: servers[name].Addr("gnmi")}})
					}
					if err := servers[fmt.Sprint(i)].Reload(configs[i]); err != nil {
						t.Fatal(err)
					}
				}
			}
			allShow := func(want string) {
				t.Helper()
				for i := range lists {
					s.expectFabric(servers[fmt.Sprint(i)], want)
				}
			}

			allFind := func(want string) {
				t.Helper()
				for i := range lists {
					s.await(servers[fmt.Sprint(i)], want, findingKinds)
				}
			}

			listAllBut()
			allShow("a-b a@east b@west")
			allFind("")
			servers["east"].stop()
			allFind("failed-target")
			allShow("a-b a@east(stale) b@west east:silent")
			listAllBut("east")
			allShow("a-b a@west(heard) b@west")
			allFind("")
			listAllBut("east", "west")
			allShow("")
		})
	}
}
