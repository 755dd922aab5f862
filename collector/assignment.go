package collector

import (
	"github.com/rackvane/rackvane/collector/internal/assignment"
	"github.com/rackvane/rackvane/yang"
)

// openBook lets schedulers' adapters write, and returns the book that follows them.
func (c *Collector) openBook(cfg Config) *assignment.Book {
	d, reports := c.daemon, yang.TableFor[*yang.TopologySchedulerReport]()
	d.Configure(reports, nil)
	d.Running.AddAmendment(reports, assignment.Amend)
	d.Configure(yang.TableFor[*yang.TopologySchedulerClaim](), assignment.Check)

	if c.controller {
		return assignment.New("")
	}
	return assignment.New(cfg.Domain)
}
