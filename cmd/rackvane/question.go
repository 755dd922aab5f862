package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rackvane/rackvane/client"
	"github.com/rackvane/rackvane/client/api"
	"github.com/rackvane/rackvane/cmd/internal/settings"
	"github.com/rackvane/rackvane/internal/answer"
)

// An asker is the command of a question, which has its flags and arguments from the
// question's parameters.
type asker[A any] struct {
	*settings.Connection
	kind *answer.Kind
	// question is a pointer, through which the flags are set.
	question api.Question[A]
}

// newAsker takes a pointer to a question, whose fields are the flags' defaults.
func newAsker[A any](question api.Question[A]) *asker[A] {
	kind := answer.KindOf(question)
	words := strings.Fields(kind.Name)
	cmd := &cobra.Command{Use: words[len(words)-1], Short: kind.Summary}

	arguments, count := 0, cobra.ExactArgs
	for _, p := range kind.Parameters {
		if p.Argument || p.Body {
			cmd.Use += " " + strings.ToUpper(p.Name)
			arguments++
		} else {
			addParameter(cmd, p, question)
		}
		if p.List {
			count = cobra.MinimumNArgs
		}
		if p.Optional {
			count = func(n int) cobra.PositionalArgs { return cobra.MinimumNArgs(n - 1) }
		}
	}
	cmd.Args = count(arguments)
	if arguments == 0 {
		cmd.Args = cobra.NoArgs
	}

	return &asker[A]{Connection: settings.AddConnection(cmd), kind: kind, question: question}
}

// ask returns the server's answer.
func (a *asker[A]) ask(ctx context.Context) (*A, error) {
	server, err := a.prepare()
	if err != nil {
		return nil, err
	}
	defer server.Close()

	return client.Ask(ctx, server, a.question)
}

// watch gives each answer, or failure, to each until that fails or ctx ends.
func (a *asker[A]) watch(ctx context.Context, each func(*A, error) error) error {
	server, err := a.prepare()
	if err != nil {
		return err
	}
	defer server.Close()

	for answered, err := range client.Watch(ctx, server, a.question) {
		if err := each(answered, err); err != nil {
			return err
		}
	}
	return nil
}

// prepare completes the question with the command's arguments, and returns a client.
func (a *asker[A]) prepare() (*client.Client, error) {
	args := a.Cmd.Flags().Args()
	for _, p := range a.kind.Parameters {
		if !p.Argument && !p.Body {
			continue
		}
		if p.List {
			args = []string{strings.Join(args, ",")}
		}
		if err := a.setArgument(p, args[0]); err != nil {
			return nil, err
		}
		args = args[1:]
	}

	server, err := a.Dial()
	if err != nil {
		return nil, cmp.Or(answer.Check(a.question), err) // What was just typed comes before the settings.
	}
	return server, nil
}

func (a *asker[A]) setArgument(p answer.Parameter, arg string) error {
	if p.Body {
		content, err := readBody(arg)
		if err != nil {
			return fmt.Errorf("cannot read the %s: %w", p.Name, err)
		}
		arg = string(content)
	}
	return p.Set(a.question, arg)
}

// readBody stops where even a file in UTF-16 is sure to be refused as too large.
func readBody(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()

	return io.ReadAll(io.LimitReader(file, 2*(answer.MaxBodyBytes+2)))
}

// A parameterFlag sets a field of a question.
type parameterFlag struct {
	parameter answer.Parameter
	question  any
}

func addParameter(cmd *cobra.Command, p answer.Parameter, question any) {
	shorthand := map[string]string{"output": "o"}[p.Name]
	usage := strings.NewReplacer("{", "`", "}", "`").Replace(p.Help)

	flag := cmd.Flags().VarPF(parameterFlag{parameter: p, question: question}, p.Name, shorthand, usage)
	if p.Type.Kind() == reflect.Bool {
		flag.NoOptDefVal = "true"
	}
}

func (f parameterFlag) Set(given string) error { return f.parameter.Set(f.question, given) }

func (f parameterFlag) Type() string { return strings.ToLower(f.parameter.Type.Name()) }

func (f parameterFlag) String() string {
	if field := reflect.ValueOf(f.parameter.Field(f.question)).Elem(); !field.IsZero() {
		return fmt.Sprint(field.Interface())
	}
	return ""
}

// explain returns an error as one line, in which a parameter that it names is spelled
// as the command's flag, or else as its argument.
func explain(cmd *cobra.Command, err error) string {
	line := oneLine(err)
	failure, isTyped := errors.AsType[*api.Error](err)
	if !isTyped {
		return line
	}

	for _, name := range failure.Parameters {
		spelled := "--" + name
		if cmd.Flags().Lookup(name) == nil {
			spelled = cmp.Or(cmd.Flags().Arg(0), strings.ToUpper(name))
		}
		line = strings.ReplaceAll(line, "`"+name+"`", spelled)
	}
	return oneLine(errors.New(line))
}
