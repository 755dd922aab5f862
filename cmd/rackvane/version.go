package main

import (
	"cmp"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
)

func init() { register("", versionCommand) }

// version is stamped by the Makefile. Without it, Go's record of the module serves.
var version string

func versionCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "version", Short: "Print the version", Args: cobra.NoArgs}
	out := addOutput(cmd)

	cmd.RunE = func(*cobra.Command, []string) error {
		b := buildVersion{Version: version, Go: runtime.Version(), Platform: runtime.GOOS + "/" + runtime.GOARCH}
		if info, ok := debug.ReadBuildInfo(); ok {
			b.Version = cmp.Or(b.Version, info.Main.Version)
		}
		b.Version = cmp.Or(b.Version, "(devel)")

		return out.print(b)
	}
	return cmd
}

type buildVersion struct {
	Version  string `json:"version"`
	Go       string `json:"go"`
	Platform string `json:"platform"`
}

func (b buildVersion) tabulate(p *page) { p.linef("rackvane %s (%s, %s)", b.Version, b.Go, b.Platform) }
