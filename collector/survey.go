package collector

import (
	"cmp"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"time"

	"github.com/rackvane/rackvane/collector/internal/derive"
	"github.com/rackvane/rackvane/collector/internal/memory"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

const (
	// surveyTimeout is how long after the start a target that has never answered
	// is awaited. A switch takes minutes to boot after a power cut.
	surveyTimeout = 5 * time.Minute
	// domainSurveyTimeout bounds the wait for a domain's own survey, since the domain may die in it.
	domainSurveyTimeout = 2 * surveyTimeout
	// domainLinger lets a domain's rows arrive that were sent with the end of its survey.
	domainLinger = time.Second
	// maxSurveyDepth ends the wait of controllers that list each other, and so wait for each other.
	maxSurveyDepth = 8

	surveyPause  = 100 * time.Millisecond
	stillMapping = "the map is still being drawn"
)

// A survey keeps /topology/survey, which tells whether the topology may still lack
// what a target or a domain has not told yet. It is part of the mapper's state.
type survey struct {
	memory *memory.Memory
	log    *slog.Logger
	loop   *derive.Loop

	giveUp  time.Time
	read    map[string]bool // The targets that have answered. Nil after the first survey.
	domains map[string]domainSurvey
}

// A domainSurvey is the survey of one of a controller's domains.
type domainSurvey struct {
	running bool
	until   time.Time // The end of the wait for it.
	awaited *yang.TopologySurvey
}

func newSurvey(cfg Config, remembered *memory.Memory, log *slog.Logger, loop *derive.Loop) *survey {
	return &survey{
		memory:  remembered,
		log:     log,
		loop:    loop,
		giveUp:  time.Now().Add(min(surveyTimeout, cfg.forgetAfter())),
		read:    map[string]bool{},
		domains: map[string]domainSurvey{},
	}
}

func incomplete(reason string, depth uint32) *yang.TopologySurvey {
	return &yang.TopologySurvey{
		Complete: new(false),
		Reason:   new(yang.ColumnFor[*yang.TopologySurvey]("reason").Fit(reason)),
		Depth:    &depth,
	}
}

// hear takes a target's snapshot, in the transaction that puts it on the map.
func (s *survey) hear(txn *mib.Txn, address, domain string, snapshot *mib.Snapshot) {
	if s.read != nil && snapshot.Contact().Fresh {
		s.read[address] = true
	}

	theirs, known := mib.Only[*yang.TopologySurvey](snapshot), s.domains[address]
	depth := min(theirs.GetDepth(), maxSurveyDepth) + 1
	remembersAll := mib.Only[*yang.TopologyMemory](snapshot).GetSettled()
	switch running := theirs != nil && !theirs.GetComplete() && !remembersAll && depth <= maxSurveyDepth; {
	case snapshot == nil:
		delete(s.domains, address)
	case running:
		known.awaited = incomplete(fmt.Sprintf("in domain %s, %s", cmp.Or(domain, address), theirs.GetReason()), depth)
		if !known.running {
			known.running, known.until = true, time.Now().Add(domainSurveyTimeout)
			s.resume(txn, known.awaited)
		}
		s.domains[address] = known
	case known.running:
		s.domains[address] = domainSurvey{
			until:   time.Now().Add(domainLinger),
			awaited: incomplete(stillMapping, max(depth, known.awaited.GetDepth())),
		}
	}
}

func (s *survey) resume(txn *mib.Txn, awaited *yang.TopologySurvey) {
	txn.Put(awaited)
	s.loop.Wake()
}

// unread returns those of the targets that the first survey lacks. One that was dead
// before the start, and still is, is not waited for.
func (s *survey) unread(targets []string) []string {
	if s.read == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(targets), func(address string) bool { return s.read[address] || s.memory.StaysSilent(address) })
}

// awaited says what the survey waits for, given the targets' sorted addresses, or returns nil.
func (s *survey) awaited(served *mib.Snapshot, targets []string) *yang.TopologySurvey {
	if s.memory.AwaitsStorage() {
		return incomplete("the fabric as built is being read from etcd", 0)
	}

	now := time.Now()
	if unread := s.unread(targets); len(unread) > 0 && now.Before(s.giveUp) {
		who := unread[0]
		if cause := mib.Get(served, &yang.TopologyTarget{Address: &who}).GetReason(); cause != "" {
			who += " (" + cause + ")"
		}
		if len(unread) > 1 {
			who += fmt.Sprintf(" and %d more", len(unread)-1)
		}
		return incomplete(fmt.Sprintf("an answer from target %s is awaited until %s", who, s.giveUp.UTC().Format(time.TimeOnly+" MST")), 0)
	}

	var nearest *yang.TopologySurvey
	for _, address := range slices.Sorted(maps.Keys(s.domains)) {
		domain := s.domains[address]
		if now.Before(domain.until) && (nearest == nil || domain.awaited.GetDepth() < nearest.GetDepth()) {
			nearest = domain.awaited
		}
	}
	return nearest
}

func (s *survey) complete(txn *mib.Txn, targets []string) {
	if unread := s.unread(targets); len(unread) > 0 {
		s.log.Warn("exports go on without the targets that have never answered", "targets", len(unread), "first", unread[0])
	}
	s.read = nil
	txn.Put(&yang.TopologySurvey{Complete: new(true)})
}

func (c *Collector) setUpSurvey(Config) error {
	c.mapper.change(func(txn *mib.Txn) { c.mapper.survey.resume(txn, incomplete(stillMapping, 0)) })
	c.daemon.Go(c.mapper.survey.loop.Run)
	return nil
}

// stepSurvey is due from the start of a survey to its end. It has a loop of its
// own, since it waits for other parts.
func (c *Collector) stepSurvey(time.Time) (due time.Time) {
	if c.completeSurvey() {
		return derive.Never
	}
	return time.Now().Add(surveyPause)
}

// completeSurvey ends the survey if it can, and otherwise publishes what it waits for.
func (c *Collector) completeSurvey() (done bool) {
	s, targets := c.mapper.survey, c.roster.addresses()
	var awaited *yang.TopologySurvey
	var searches bool
	c.mapper.change(func(txn *mib.Txn) {
		awaited = s.awaited(txn.Snapshot(), targets)
		searches = s.read != nil && time.Now().Before(s.giveUp)
		if awaited != nil {
			txn.Put(awaited)
		}
	})
	if awaited != nil {
		return false
	}

	// What has been read may lead to more targets, and has no shape yet.
	if searches && c.roster.discovers() {
		c.roster.refresh()
		if !slices.Equal(targets, c.roster.addresses()) {
			return false
		}
	}
	c.shaper.CatchUp()

	c.mapper.change(func(txn *mib.Txn) {
		done = s.awaited(txn.Snapshot(), targets) == nil
		if done {
			s.complete(txn, targets)
		}
	})
	return done
}
