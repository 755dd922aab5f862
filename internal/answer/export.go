package answer

import (
	"bytes"
	"cmp"
	"errors"
	"strings"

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

func exportSlurm(src source, q api.ExportSlurm) (*api.Document, error) {
	return src.exportTree(q.Export, q.FullNames, plainText, (*export.Tree).Slurm)
}

func exportSlurmYAML(src source, q api.ExportSlurmYAML) (*api.Document, error) {
	return src.exportTree(q.Export, q.FullNames, yamlText, (*export.Tree).SlurmYAML)
}

func exportNFD(src source, q api.ExportNFD) (*api.Document, error) {
	if q.Node == "" {
		return src.exportTree(q.Export, q.FullNames, yamlText, (*export.Tree).NodeFeatures)
	}

	return src.export(q.Export, fabric.Tables(), plainText, func(s *mib.Snapshot) ([]byte, error) {
		f := fabric.Read(s)
		n, err := f.Directory().Find(q.Node)
		if err != nil {
			return nil, nameError(err)
		}

		tree, err := export.NewTree(f, q.FullNames)
		if err != nil {
			return nil, err
		}
		return tree.FeatureFile(n)
	})
}

func exportCSV(src source, q api.ExportCSV) (*api.Document, error) {
	return src.export(q.Export, fabric.Tables(), "text/csv; charset=utf-8", func(s *mib.Snapshot) ([]byte, error) {
		return export.CSV(fabric.Read(s))
	})
}

func exportDOT(src source, q api.ExportDOT) (*api.Document, error) {
	return src.export(q.Export, fabric.Tables(), "text/vnd.graphviz; charset=utf-8", func(s *mib.Snapshot) ([]byte, error) {
		cables := cabling.Cables(fabric.Read(s))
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

	return src.export(q.Export, fabric.Tables(), "image/svg+xml", func(s *mib.Snapshot) ([]byte, error) {
		scene, options := drawing.Read(s), drawing.Options{Class: class, Width: width}
		if q.Node != "" {
			if options.Open, err = scene.Directory().Find(q.Node); err != nil {
				return nil, nameError(err)
			}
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

	return src.export(q.Export, rfc8345.Tables(), mediaType, func(s *mib.Snapshot) ([]byte, error) {
		var content bytes.Buffer
		err := write(&content, rfc8345.View(s))
		return append(content.Bytes(), '\n'), err
	})
}

// exportTree is export for the formats of schedulers.
func (src source) exportTree(q api.Export, fullNames bool, mediaType string, write func(*export.Tree) ([]byte, error)) (*api.Document, error) {
	return src.export(q, fabric.Tables(), mediaType, func(s *mib.Snapshot) ([]byte, error) {
		tree, err := export.NewTree(fabric.Read(s), fullNames)
		if err != nil {
			return nil, err
		}
		return write(tree)
	})
}

// export returns what render makes of the tables of a whole fabric.
func (src source) export(q api.Export, tables []*yang.Table, mediaType string, render func(*mib.Snapshot) ([]byte, error)) (*api.Document, error) {
	s, err := src.readSurveyed(q, tables)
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

// readSurveyed refuses a topology of which whole parts may still be missing.
func (src source) readSurveyed(q api.Export, tables []*yang.Table) (*mib.Snapshot, error) {
	surveyTable := tablesOf(&yang.TopologySurvey{})
	if q.Wait > 0 && !q.Partial && !src.watched {
		if _, err := src.await(q.Wait, isSurveyed, surveyTable); err != nil {
			return nil, err
		}
	}

	s, err := src.readTopology(tables, surveyTable, tablesOf(&yang.TopologyTarget{}))
	switch {
	case err != nil:
		return nil, err
	case !q.Partial && !isSurveyed(s):
		return nil, Errorf(api.ErrNotReady, "the server has not read the whole fabric yet: %s; try again later, raise `wait`, or give `partial`",
			mib.Get(s, &yang.TopologySurvey{}).GetReason())
	case src.watched && shapeLags(s):
		return nil, ErrChanging
	}
	return s, nil
}

func isSurveyed(s *mib.Snapshot) bool {
	survey := mib.Get(s, &yang.TopologySurvey{})
	return survey == nil || survey.GetComplete()
}

// shapeLags reports whether the shape has yet to catch up with the nodes. It is false
// for a format that reads no shape.
func shapeLags(s *mib.Snapshot) bool {
	positions := s.Len(yang.TableFor[*yang.TopologyPosition]())
	return positions > 0 && positions != s.Len(yang.TableFor[*yang.TopologyNode]())
}
