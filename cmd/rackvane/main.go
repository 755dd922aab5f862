// Command rackvane runs an agent, a collector or a controller, and asks them questions.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/rackvane/rackvane/client/api"
	"github.com/rackvane/rackvane/cmd/internal/hangup"
	"github.com/rackvane/rackvane/internal/text"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // A second signal ends the process at once.
	os.Exit(run(ctx, os.Args[1:], os.Stdout, os.Stderr))
}

// run executes one command line and returns its exit status.
func run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	root := rootCommand(args)
	root.SetArgs(args)
	root.SetOut(stdout)
	root.SetErr(stderr)

	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	if status, isStatus := errors.AsType[exitStatus](err); isStatus {
		return int(status)
	}

	if unknown, likely, isTypo := strings.Cut(err.Error(), "\n\nDid you mean this?"); isTypo { // Cobra lists them a line each.
		err = fmt.Errorf("%s; did you mean %s?", unknown, strings.Join(strings.Fields(likely), " or "))
	}

	if wantsStatusLine(cmd) { // Nagios shows only standard output.
		fmt.Fprintf(stdout, "%s UNKNOWN - %s\n", cmd.Annotations[nagiosPlugin], withoutBars(explain(cmd, err)))
	} else {
		fmt.Fprintln(stderr, "rackvane:", explain(cmd, err))
	}

	if cmd.Annotations[nagiosPlugin] != "" {
		return nagiosUnknown
	}
	if cmd.Annotations[exitsLikeGrep] != "" && !errors.Is(err, api.ErrNoRoom) {
		return 2
	}
	return 1
}

// An exitStatus ends a command that has said all there is to say.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// A command with the annotation nagiosPlugin, which names its service, fails with nagiosUnknown.
const (
	nagiosPlugin  = "nagios-plugin"
	nagiosUnknown = 3
)

// A command with the annotation exitsLikeGrep fails with 1 if there is no room, and else with 2.
const exitsLikeGrep = "exits-like-grep"

func oneLine(err error) string {
	return text.Clean(strings.Join(strings.FieldsFunc(err.Error(), func(r rune) bool { return r == '\n' }), "; "))
}

// commands holds, for the root ("") and for the words of each group, what builds its commands, but for the roles.
var commands = map[string][]func() *cobra.Command{}

// register is called from the init function of each command's file.
func register(parent string, builders ...func() *cobra.Command) {
	commands[parent] = append(commands[parent], builders...)
}

// rootCommand returns a tree of commands that is enough for a command line. A role would keep
// the whole tree for as long as it runs, which is a sixth of an agent's heap.
func rootCommand(args []string) *cobra.Command {
	root := &cobra.Command{
		Use:           "rackvane",
		Short:         "Where compute is free, and how it is cabled",
		SilenceUsage:  true,
		SilenceErrors: true,
		PersistentPreRun: func(cmd *cobra.Command, _ []string) {
			if cmd.Annotations[reloadsOnHangUp] == "" {
				hangup.Release()
			}
		},
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see '%s --help'", withoutStrconv(err), cmd.CommandPath())
	})

	addCommands(root, "", roleCommands)
	if found, _, _ := root.Find(args); found == root {
		addCommands(root, "", commands[""])
	}
	return root
}

// withoutStrconv words for an operator what is wrong with a flag's number.
func withoutStrconv(err error) error {
	number, isNumber := errors.AsType[*strconv.NumError](err)
	if !isNumber {
		return err
	}

	remedy := map[string]string{
		"ParseInt":   "give a whole number",
		"ParseUint":  "give a whole number that is not negative",
		"ParseFloat": "give a number",
		"ParseBool":  "give true or false",
	}[number.Func]
	if errors.Is(number, strconv.ErrRange) {
		remedy = "it is out of range"
	}
	return errors.New(strings.Replace(err.Error(), number.Error(), cmp.Or(remedy, number.Err.Error()), 1))
}

func addCommands(parent *cobra.Command, words string, builders []func() *cobra.Command) {
	for _, build := range builders {
		cmd := build()
		if cmd.Args != nil {
			cmd.Args = withUsage(cmd.Args)
		}

		path := strings.TrimSpace(words + " " + cmd.Name())
		addCommands(cmd, path, commands[path])
		parent.AddCommand(cmd)
	}
}

// withUsage answers wrong arguments, or a required flag that is missing, with how the command is written.
func withUsage(check cobra.PositionalArgs) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		wrong := check(cmd, args)
		switch {
		case wrong == nil:
			wrong = cmd.ValidateRequiredFlags()
		case len(args) == 0:
			wrong = errors.New("an argument is missing")
		default:
			wrong = fmt.Errorf("%s does not take %q", cmd.Name(), strings.Join(args, " "))
		}

		if wrong != nil {
			return fmt.Errorf("%w; write '%s', or see --help", wrong, cmd.UseLine())
		}
		return nil
	}
}

// group returns a command that only holds others, and fails without one of them.
func group(name, short string) *cobra.Command {
	return &cobra.Command{
		Use:                name,
		Short:              short,
		FParseErrWhitelist: cobra.FParseErrWhitelist{UnknownFlags: true},
		RunE: func(cmd *cobra.Command, args []string) error {
			var names []string
			for _, child := range cmd.Commands() {
				names = append(names, child.Name())
			}

			problem := name + " needs a word after it"
			if len(args) > 0 {
				problem = fmt.Sprintf("%s does not know %q", name, args[0])
			}
			return fmt.Errorf("%s; use one of %s", problem, strings.Join(names, ", "))
		},
	}
}
