package main

import (
	"runtime"

	"github.com/spf13/cobra"

	"github.com/rackvane/rackvane/cmd/internal/release"
)

func init() { register("", versionCommand) }

// version is stamped by the Makefile.
var version string

func versionCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "version", Short: "Print the version", Args: cobra.NoArgs}
	out := addOutput(cmd)

	cmd.RunE = func(*cobra.Command, []string) error {
		return out.print(buildVersion{Version: release.Version(version), Go: runtime.Version(), Platform: runtime.GOOS + "/" + runtime.GOARCH})
	}
	return cmd
}

type buildVersion struct {
	Version  string `json:"version"`
	Go       string `json:"go"`
	Platform string `json:"platform"`
}

func (b buildVersion) tabulate(p *page) { p.linef("rackvane %s (%s, %s)", b.Version, b.Go, b.Platform) }
