package main

import (
	"github.com/spf13/cobra"

	"github.com/rackvane/rackvane/client/api"
)

// A viewer is an asker that prints the answer, as JSON or as a table.
type viewer[A any] struct {
	*asker[A]
	out      *output
	tabulate func(*page, *A)
	watching bool
}

// viewCommand is the whole command of most questions. It takes a pointer to one.
func viewCommand[A any](question api.Question[A], tabulate func(*page, *A)) *cobra.Command {
	return newViewer(question, tabulate).watchable().Cmd
}

func newViewer[A any](question api.Question[A], tabulate func(*page, *A)) *viewer[A] {
	v := &viewer[A]{asker: newAsker(question), tabulate: tabulate}
	v.out = addOutput(v.Cmd)
	v.Cmd.RunE = func(*cobra.Command, []string) error { return v.run(v.print) }
	return v
}

// watchable adds --watch.
func (v *viewer[A]) watchable() *viewer[A] {
	v.Cmd.Flags().BoolVarP(&v.watching, "watch", "w", false, "show the result again whenever it changes")
	return v
}

// run gives show the answer or, with --watch, each answer until one fails.
func (v *viewer[A]) run(show func(*A) error) error {
	each := func(answered *A, err error) error {
		if err != nil {
			return err
		}
		return show(answered)
	}

	if v.watching {
		return v.watch(v.Cmd.Context(), each)
	}
	return each(v.ask(v.Cmd.Context()))
}

func (v *viewer[A]) print(answered *A) error {
	shown := tabled(answered, v.tabulate)
	if v.watching {
		return v.out.reprint(shown)
	}
	return v.out.print(shown)
}
