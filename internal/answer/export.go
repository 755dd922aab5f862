package answer

import (
	"bytes"
	"cmp"
	"errors"
	"strings"
	"time"

	"github.com/rackvane/rackvane/client/api"
	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/internal/fabric/cabling"
	"github.com/rackvane/rackvane/internal/fabric/drawing"
	"github.com/rackvane/rackvane/internal/fabric/export"
	"github.com/rackvane/rackvane/internal/wire/datatree"
	"github.com/rackvane/rackvane/internal/wire/rfc8345"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

const (
	plainText = "text/plain; charset=utf-8"
	yamlText  = "application/yaml"
)

// shapePatience is the least that an export waits for the shape, which mostly follows at once.
const shapePatience = time.Second

func exportSlurm(src source, q api.ExportSlurm) (*api.Document, error) {
	return src.exportTree(q.Export, q.Network, q.FullNames, plainText, (*export.Tree).Slurm)
}

func exportSlurmYAML(src source, q api.ExportSlurmYAML) (*api.Document, error) {
	return src.exportTree(q.Export, q.Network, q.FullNames, yamlText, (*export.Tree).SlurmYAML)
}

func exportSlurmBlock(src source, q api.ExportSlurmBlock) (*api.Document, error) {
	return src.exportTree(q.Export, q.Network, q.FullNames, plainText, (*export.Tree).SlurmBlocks)
}

func exportNFD(src source, q api.ExportNFD) (*api.Document, error) {
	if q.Node == "" {
		return src.exportTree(q.Export, q.Network, q.FullNames, yamlText, (*export.Tree).NodeFeatures)
	}

	return src.exportBuilt(q.Export, nil, plainText, func(s *mib.Snapshot) ([]byte, error) {
		f := fabric.Built(s)
		n, err := f.Directory().Find(q.Node)
		if err != nil {
			return nil, nameError(err)
		}

		tree, err := treeOf(f, q.Network, q.FullNames)
		if err != nil {
			return nil, err
		}
		return tree.FeatureFile(n)
	})
}

func exportCSV(src source, q api.ExportCSV) (*api.Document, error) {
	return src.exportBuilt(q.Export, tablesOf(&yang.TopologyLink{}), "text/csv; charset=utf-8", func(s *mib.Snapshot) ([]byte, error) {
		return export.CSV(fabric.Built(s), func(link *fabric.Link) bool {
			return fabric.IsLive(s, mib.Get(s, &yang.TopologyLink{Id: link.Id}))
		})
	})
}

func exportDOT(src source, q api.ExportDOT) (*api.Document, error) {
	return src.exportBuilt(q.Export, nil, "text/vnd.graphviz; charset=utf-8", func(s *mib.Snapshot) ([]byte, error) {
		cables := cabling.Cables(fabric.Built(s))
		if len(cables) == 0 {
			return nil, errors.New("no cable is known, and a plan needs one; see 'rackvane topology'")
		}
		return cabling.Write(cables), nil
	})
}

func exportSVG(src source, q api.ExportSVG) (*api.Document, error) {
	class, err := drawing.ParseClass(q.Color)
	if err != nil {
		return nil, Errorf(api.ErrInvalid, "`color`: %v", err)
	}
	width := cmp.Or(q.Width, drawing.DefaultWidth)
	if width < drawing.MinWidth || width > drawing.MaxWidth {
		return nil, Errorf(api.ErrInvalid, "`width` %d: give %d to %d pixels", width, drawing.MinWidth, drawing.MaxWidth)
	}

	return src.export(q.Export, basis{tables: drawing.Tables(), isWhole: isSurveyed}, "image/svg+xml", func(s *mib.Snapshot) ([]byte, error) {
		f := fabric.Known(s)
		network, err := findNetwork(f, q.Network)
		if err != nil {
			return nil, err
		}

		var open *fabric.Node
		if q.Node != "" {
			if open, err = f.Directory().Find(q.Node); err != nil {
				return nil, nameError(err)
			}
			network = drawing.NetworkThatShows(f, open, network)
		}

		scene, options := drawing.Read(s, network), drawing.Options{Class: class, Width: width}
		if open != nil {
			options.Open = scene.Node(open.GetId())
		}
		return scene.Draw(options), nil
	})
}

func exportRFC8345(src source, q api.ExportRFC8345) (*api.Document, error) {
	mediaType, write := "application/yang-data+json", datatree.WriteJSON
	switch strings.ToLower(q.Output) {
	case "", "json":
	case "xml":
		mediaType, write = "application/yang-data+xml", datatree.WriteXML
	default:
		return nil, Errorf(api.ErrInvalid, "`output` %.32q: use json or xml", q.Output)
	}

	return src.export(q.Export, basis{tables: rfc8345.Tables(), isWhole: isSurveyed}, mediaType, func(s *mib.Snapshot) ([]byte, error) {
		var content bytes.Buffer
		err := write(&content, rfc8345.View(s))
		return append(content.Bytes(), '\n'), err
	})
}

// exportTree is export for the formats of schedulers.
func (src source) exportTree(q api.Export, network string, fullNames bool, mediaType string, write func(*export.Tree) ([]byte, error)) (*api.Document, error) {
	return src.exportBuilt(q, nil, mediaType, func(s *mib.Snapshot) ([]byte, error) {
		tree, err := treeOf(fabric.Built(s), network, fullNames)
		if err != nil {
			return nil, err
		}
		return write(tree)
	})
}

func treeOf(f *fabric.Fabric, asked string, fullNames bool) (*export.Tree, error) {
	network, err := findNetwork(f, asked)
	if err != nil {
		return nil, err
	}
	return export.NewTree(f, network, fullNames)
}

// A basis is what a format is made of.
type basis struct {
	tables  []*yang.Table
	isWhole func(*mib.Snapshot) bool
	// placed has the nodes whose positions it needs, and is nil if there are none.
	placed *yang.Table
}

// A renderer writes a format.
type renderer func(*mib.Snapshot) ([]byte, error)

// exportBuilt is export for the fabric as built, and any further tables.
func (src source) exportBuilt(q api.Export, further []*yang.Table, mediaType string, render renderer) (*api.Document, error) {
	s, err := src.readTopology(tablesOf(&yang.TopologyMemory{}))
	if err != nil {
		return nil, err
	}

	from := basis{tables: union(fabric.BuiltTables(), further), isWhole: isRemembered, placed: yang.TableFor[*yang.TopologyBuiltNode]()}
	if !fabric.Remembers(s) {
		from = basis{tables: fabric.Tables(), isWhole: isSurveyed, placed: yang.TableFor[*yang.TopologyNode]()}
	}
	return src.export(q, from, mediaType, render)
}

// export returns what render makes of the tables of a whole fabric.
func (src source) export(q api.Export, from basis, mediaType string, render renderer) (*api.Document, error) {
	s, err := src.readWhole(q, from)
	if err != nil {
		return nil, err
	}

	content, err := render(s)
	switch {
	case errors.As(err, new(*api.Error)):
		return nil, err
	case errors.Is(err, export.ErrNamesakes):
		return nil, Errorf(api.ErrConflict, "%v, or try `full-names`", err)
	case err != nil:
		return nil, Errorf(api.ErrConflict, "%v", err)
	}

	document := &api.Document{Content: content, MediaType: mediaType}
	for target := range mib.All[*yang.TopologyTarget](s) {
		if target.State != yang.TargetStateFresh {
			document.Silent = append(document.Silent, target.GetAddress())
		}
	}
	return document, nil
}

// readWhole refuses a topology of which whole parts may still be missing, or whose shape lags.
func (src source) readWhole(q api.Export, from basis) (*mib.Snapshot, error) {
	deadline, progress := time.Now().Add(q.Wait), tablesOf(&yang.TopologySurvey{}, &yang.TopologyMemory{})
	if q.Wait > 0 && !q.Partial && !src.watched {
		if _, err := src.await(q.Wait, from.isWhole, progress); err != nil {
			return nil, err
		}
	}

	mayGoOn := func(s *mib.Snapshot) bool { return q.Partial || !from.isWhole(s) || !from.shapeLags(s) }
	s, err := src.await(max(time.Until(deadline), shapePatience), mayGoOn, from.tables, progress, tablesOf(&yang.TopologyTotals{}, &yang.TopologyTarget{}))
	switch {
	case err != nil:
		return nil, err
	case mib.Get(s, &yang.TopologyTotals{}) == nil:
		return nil, errNoTopology
	case !q.Partial && !from.isWhole(s):
		return nil, Errorf(api.ErrNotReady, "the server has not read the whole fabric yet: %s; try again later, raise `wait`, or give `partial`",
			mib.Get(s, &yang.TopologySurvey{}).GetReason())
	case src.watched && from.shapeLags(s):
		return nil, ErrChanging
	case !mayGoOn(s):
		return nil, Errorf(api.ErrNotReady, "the server has yet to place the nodes that are new; try again later, raise `wait`, or give `partial`")
	}
	return s, nil
}

func isSurveyed(s *mib.Snapshot) bool {
	survey := mib.Get(s, &yang.TopologySurvey{})
	return survey == nil || survey.GetComplete()
}

// isRemembered reports whether the fabric as built is whole, as it is at once after most restarts.
func isRemembered(s *mib.Snapshot) bool {
	return isSurveyed(s) || mib.Get(s, &yang.TopologyMemory{}).GetComplete()
}

// shapeLags reports whether a node has no position yet, so that a host would seem to have no place.
func (b basis) shapeLags(s *mib.Snapshot) bool {
	positions := yang.TableFor[*yang.TopologyPosition]()
	if b.placed == nil || s.Len(positions) == 0 {
		return false
	}

	for key := range s.Rows(b.placed) {
		if s.Row(positions, key) == nil {
			return true
		}
	}
	return false
}
