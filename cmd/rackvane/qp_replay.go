package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/rackvane/rackvane/agent/offline"
	"github.com/rackvane/rackvane/internal/text"
)

func qpReplayCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "replay TRACE.csv",
		Short: "Show what swapping would save on a trace, beside LRU and the optimum",
		Long: "Run the agent's swap policy on a trace, in a simulated NIC that starts empty, beside LRU and the\n" +
			"offline optimum. A trace is CSV with the header time_us,service,qp; - is standard input.",
		Args: cobra.ExactArgs(1),
	}
	out := addOutput(cmd)
	capacity := cmd.Flags().Int("capacity", 512, "how many `contexts` the NIC holds")
	var prices offline.QPPrices
	cmd.Flags().DurationVar(&prices.Exchange, "exchange-time", time.Microsecond, "the price of one exchange with host memory")
	cmd.Flags().DurationVar(&prices.Context, "context-time", 20*time.Nanosecond, "the price of each context that an exchange carries")

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		name, trace := "standard input", cmd.InOrStdin()
		if args[0] != "-" {
			file, err := os.Open(args[0])
			if err != nil {
				return err
			}
			defer file.Close()
			name, trace = args[0], file
		}

		replay, err := offline.ReplayQPTrace(interruptibleReader{ctx: cmd.Context(), in: trace}, *capacity, prices)
		if err != nil {
			return fmt.Errorf("replay %s: %w", name, err)
		}

		if replay.UnorderedLine != 0 {
			cmd.PrintErrf("rackvane: warning: %s: time runs backwards at line %d; rows are replayed in the order of the file\n",
				text.Clean(name), replay.UnorderedLine)
		}
		return out.print(replayResult{replay})
	}
	return cmd
}

type interruptibleReader struct {
	ctx context.Context
	in  io.Reader
}

func (r interruptibleReader) Read(b []byte) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	return r.in.Read(b)
}

type replayResult struct{ offline.QPReplay }

func (r replayResult) tabulate(p *page) {
	row := func(cache string, cost offline.QPCost) {
		p.row(cache, cost.Exchanges, cost.Moved, fmt.Sprintf("%.3f ms", cost.Microseconds/1000))
	}
	p.row("CACHE", "EXCHANGES", "CONTEXTS MOVED", "TIME")
	row("lru", r.LRU)
	row("policy", r.Policy)
	row("optimum", r.Optimum)

	p.linef("")
	p.linef("Accesses: %d, on a simulated NIC of %s.", r.Accesses, text.Counted(r.Capacity, "context"))
	p.linef("Times assume %v for an exchange and %v for a context. The optimum moves the fewest contexts, one to an exchange.",
		r.Prices.Exchange, r.Prices.Context)
	if r.Accesses > 0 {
		p.linef("LRU needs %.2f times the policy's exchanges. The policy moves %.2f times the optimum's contexts.",
			float64(r.LRU.Exchanges)/float64(r.Policy.Exchanges), float64(r.Policy.Moved)/float64(r.Optimum.Moved))
	}
}
