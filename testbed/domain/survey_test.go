package domain_test

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"testing"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/collector"
	"github.com/rackvane/rackvane/internal/testenv"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/southbound"
	"github.com/rackvane/rackvane/yang"
)

func TestTheSurveyEndsOnlyAfterDiscoveryAndTheShape(t *testing.T) {
	s := newSite(t)
	for i, name := range []string{"a", "b", "c"} {
		s.fabric.Machine(name).SetManagement(netip.AddrFrom4([4]byte{127, 0, 8, byte(i + 1)}))
	}
	seed, _ := s.agent("a", "127.0.8.1:0")
	_, port, _ := net.SplitHostPort(seed.Address)
	number, _ := strconv.Atoi(port)
	s.agent("b", "127.0.8.2:"+port)
	s.agent("c", "127.0.8.3:"+port)
	s.plug("a", "b")
	s.plug("b", "c")
	cfg := collector.Config{
		Common: s.serving(""), Domain: "east", Targets: []rackvane.Target{seed},
		Discovery: rackvane.Discovery{Allow: []rackvane.DiscoveryRule{{Prefix: "127.0.8.0/24", Port: uint16(number)}}},
	}
	whole := func(snapshot *mib.Snapshot) bool {
		c := mib.Get(snapshot, &yang.TopologyNode{Id: new("02:00:00:00:00:63")})
		return c.GetSource() == yang.NodeSourceSelf && snapshot.Len(yang.TableFor[*yang.TopologyPosition]()) == 3
	}
	firstThat := func(from server, holds func(*mib.Snapshot) bool) (snapshot *mib.Snapshot) {
		testenv.Eventually(t, func() (err error) {
			snapshot, err = from.Fetch(t.Context(), southbound.Query{})
			if err == nil && !holds(snapshot) {
				err = errors.New(summary(snapshot))
			}
			return err
		})
		return snapshot
	}

	// The first run lets the agents hear each other.
	first := s.start(collector.New, cfg)
	firstThat(first, whole)
	first.stop()

	surveyed := firstThat(s.start(collector.New, cfg), func(snapshot *mib.Snapshot) bool {
		return mib.Get(snapshot, &yang.TopologySurvey{}).GetComplete()
	})
	if !whole(surveyed) {
		t.Errorf("the survey ended with %s", summary(surveyed))
	}
}

func TestControllersThatListEachOtherEndTheirSurveys(t *testing.T) {
	s := newSite(t)
	free, err := net.Listen("tcp", "127.0.8.1:0")
	if err != nil {
		t.Fatal(err)
	}
	free.Close()
	listing := func(listen, name, address string) server {
		domains := []rackvane.Domain{{Name: name, Target: rackvane.Target{Address: address}}}
		return s.start(collector.NewController, collector.Config{Common: s.serving(listen), Domains: domains})
	}
	north := listing("", "south", free.Addr().String())
	south := listing(free.Addr().String(), "north", north.Addr("gnmi"))

	testenv.Eventually(t, func() error {
		for _, controller := range []server{north, south} {
			snapshot, err := controller.Fetch(t.Context(), southbound.Query{})
			if survey := mib.Get(snapshot, &yang.TopologySurvey{}); !survey.GetComplete() {
				return errors.Join(err, fmt.Errorf("at depth %d, %s", survey.GetDepth(), survey.GetReason()))
			}
		}
		return nil
	})
}
