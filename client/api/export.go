package api

import "time"

// A Document is the topology, written for another program.
type Document struct {
	Content []byte
	// MediaType is that of Content, such as text/csv.
	MediaType string
	// Silent has the addresses of the targets that do not answer. Content may lack
	// what only they know.
	Silent []string
}

// Export is what all exports have in common. Each fails with ErrNotReady while the
// server has not read the whole fabric.
type Export struct {
	Wait    time.Duration `param:"wait" help:"how long to wait for a server that has not read all its targets yet"`
	Partial bool          `param:"partial" help:"export what such a server has read so far"`
}

// ExportSlurm asks for Slurm's topology.conf.
type ExportSlurm struct {
	Export
	FullNames bool   `param:"full-names" help:"keep the DNS domain in hosts' names"`
	Network   string `param:"network" help:"the {name} of the network to go by (default: the compute network)"`
}

// ExportSlurmYAML asks for Slurm's topology.yaml.
type ExportSlurmYAML struct {
	Export
	FullNames bool   `param:"full-names" help:"keep the DNS domain in hosts' names"`
	Network   string `param:"network" help:"the {name} of the network to go by (default: the compute network)"`
}

// ExportSlurmBlock asks for Slurm's topology.conf with a block for each NVLink domain.
type ExportSlurmBlock struct {
	Export
	FullNames bool   `param:"full-names" help:"keep the DNS domain in hosts' names"`
	Network   string `param:"network" help:"the {name} of the network to go by (default: the compute network)"`
}

// ExportNFD asks for Kubernetes node labels, for Node Feature Discovery.
type ExportNFD struct {
	Export
	FullNames bool   `param:"full-names" help:"keep the DNS domain in hosts' names"`
	Network   string `param:"network" help:"the {name} of the network to go by (default: the compute network)"`
	Node      string `param:"node" help:"write the key=value file of the node of this {name}, in place of NodeFeature objects for all"`
}

// ExportCSV asks for a row for each cable.
type ExportCSV struct{ Export }

// ExportDOT asks for today's cabling, as a plan for CheckCabling.
type ExportDOT struct{ Export }

// ExportSVG asks for a drawing of the fabric. Color defaults to auto, and Width to 1200.
type ExportSVG struct {
	Export
	Node    string `param:"node" help:"draw only the leaf group of the node of this {name}"`
	Color   string `param:"color" help:"the {kind} whose free share gives the colour: auto, gpus, dedicated or cpus"`
	Width   int    `param:"width" help:"the width to aim for, in {pixels}"`
	Network string `param:"network" help:"the {name} of the network to draw (default: the compute network)"`
}

// ExportRFC8345 asks for the topology in the IETF's network model. Output defaults to json.
type ExportRFC8345 struct {
	Export
	Output string `param:"output" help:"the {format}: json (RFC 7951) or xml"`
}

func (ExportSlurm) answeredBy(*Document)      {}
func (ExportSlurmYAML) answeredBy(*Document)  {}
func (ExportSlurmBlock) answeredBy(*Document) {}
func (ExportNFD) answeredBy(*Document)        {}
func (ExportCSV) answeredBy(*Document)        {}
func (ExportDOT) answeredBy(*Document)        {}
func (ExportSVG) answeredBy(*Document)        {}
func (ExportRFC8345) answeredBy(*Document)    {}
