// Command modelgen turns the YANG modules into ygot's row types, the column
// descriptors and the SMIv2 MIB. It refuses YANG that is not plain tables.
package main

import (
	"flag"
	"fmt"
	"go/format"
	"os"
	"path/filepath"
	"strings"
)

func main() {
	root := flag.String("root", ".", "the repository's top folder")
	flag.Parse()
	if err := run(*root); err != nil {
		fmt.Fprintln(os.Stderr, "modelgen:", err)
		os.Exit(1)
	}
}

func run(root string) error {
	files, err := filepath.Glob(filepath.Join(root, "yang", "modules", "*.yang"))
	if err != nil {
		return err
	}
	schema, err := load(files)
	if err != nil {
		return err
	}
	rows, err := rowTypes(files)
	if err != nil {
		return err
	}

	for name, content := range map[string]string{
		"yang/internal/model/model_gen.go": rows,
		"yang/rows_gen.go":                 render("rows.go.tmpl", schema),
		"yang/descriptors_gen.go":          render("descriptors.go.tmpl", schema),
		"mib/RACKVANE-MIB.txt":             render("mib.tmpl", schema),
	} {
		if err := write(filepath.Join(root, name), []byte(content)); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}

func write(path string, content []byte) (err error) {
	if strings.HasSuffix(path, ".go") {
		if content, err = format.Source(content); err != nil {
			return err
		}
	}
	return os.WriteFile(path, content, 0o644)
}
