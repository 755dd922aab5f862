package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/rackvane/rackvane/internal/answer"
	"github.com/rackvane/rackvane/internal/process/pki"
)

func init() { register("", pkiCommand) }

var defaultCertificates = []string{"agent", "collector", "controller", "admin"}

// A pkiRun is the flags of 'pki'.
type pkiRun struct {
	cmd *cobra.Command
	out *output

	dir, from         string
	days              uint16
	renew, node, list bool
	// ending is nil unless only what ends within it is wanted.
	ending *time.Duration
}

func pkiCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "pki [NAMES[=HOSTS,...]]...",
		Short: "Make, list and renew a certificate authority's certificates",
		Long: `Make a certificate authority, unless the folder has one, and a certificate for each name.

A certificate serves its holder as server and as client. Its name is its common name, by which the
setting users knows a client. It is valid for that name, for its hosts and for loopback.
NAMES is a host list. Each of HOSTS is one host for all, or a range with a host for each name.
With no names, they are ` + strings.Join(defaultCertificates, ", ") + `.

With --node the certificates are for agents: they serve only as a server, so no node can log
in as a user, whatever it is called. They are kept apart, in the folder's nodes/.

The ends of certificates that are made together are spread over the last tenth of --days.
No key is ever overwritten. With --renew a certificate keeps its key and its kind, and its hosts
unless others are given.`,
		Example: `  rackvane pki collector=192.0.2.1 admin
  rackvane pki --node 'gpu[01-16]=192.0.2.[11-26],gpu[01-16].example.net'
  rackvane pki --node --from nodes.csv
  rackvane pki --list
  rackvane pki --renew --ending 60d`,
	}

	r, flags := &pkiRun{cmd: cmd, out: addOutput(cmd)}, cmd.Flags()
	flags.StringVar(&r.dir, "dir", "pki", "the `folder` of the authority and its certificates")
	flags.StringVar(&r.from, "from", "", "a `file` with an argument on each line, or a CSV table with the columns name and address")
	flags.Uint16Var(&r.days, "days", 825, "how long the certificates last, at most")
	flags.BoolVar(&r.renew, "renew", false, "replace certificates that exist, from the authority that exists")
	flags.BoolVar(&r.node, "node", false, "make nodes' certificates, which can never log in")
	flags.BoolVar(&r.list, "list", false, "make nothing, and list the folder's certificates with their dates")
	flags.Func("ending", "list or renew those that end within a `duration`, such as 60d, or have ended", func(given string) error {
		within, err := answer.ParseDuration(given)
		if err != nil {
			return errors.New("give a duration such as 60d")
		}
		r.ending = &within
		return nil
	})
	cmd.MarkFlagsMutuallyExclusive("list", "renew")

	cmd.RunE = func(_ *cobra.Command, args []string) error { return r.run(args) }
	return cmd
}

func (r *pkiRun) run(args []string) error {
	hasNames := len(args) > 0 || r.cmd.Flags().Changed("from")
	switch {
	case r.days == 0:
		return errors.New("--days must be at least 1")
	case len(args) > 0 && (args[0] == "list" || args[0] == "renew"):
		return fmt.Errorf("to %s certificates, write --%[1]s; for one of that name, write %[1]s=", args[0])
	case hasNames && (r.list || r.ending != nil):
		return errors.New("--list and --ending go by what the folder has; give no names")
	case r.list:
		return r.printList()
	case r.ending != nil && !r.renew:
		return errors.New("--ending goes with --list or --renew")
	case r.ending != nil:
		return r.renewEnding()
	case !hasNames && r.node:
		return errors.New("--node needs the nodes, as NAME=HOST")
	case !hasNames:
		args = defaultCertificates
	}

	var book orderBook
	for _, arg := range args {
		if err := book.addArgument(arg); err != nil {
			return err
		}
	}
	if r.cmd.Flags().Changed("from") {
		if err := book.addFile(r.from); err != nil {
			return err
		}
	}

	authority, err := openAuthority(r.dir, r.renew)
	if err != nil {
		return err
	}
	for _, order := range book.orders {
		order.issuer = issuerOf(order.name, authority, r.node, r.renew)
	}
	return r.issue(book.orders)
}

// chosen returns the folder's certificates that --node and --ending leave. One whose end is not known stays.
func (r *pkiRun) chosen() ([]pki.Entry, error) {
	entries, err := pki.List(r.dir)
	if errors.Is(err, pki.ErrNoAuthority) {
		return nil, fmt.Errorf("%w; name its folder with --dir", err)
	}

	chosen := []pki.Entry{}
	for _, e := range entries {
		if (!r.node || e.Kind == pki.KindNode) && (r.ending == nil || time.Until(e.Ends) < *r.ending) {
			chosen = append(chosen, e)
		}
	}
	return chosen, err
}

// renewEnding renews what it can, and then fails if that is not all.
func (r *pkiRun) renewEnding() error {
	entries, err := r.chosen()
	if err != nil {
		return err
	}
	authority, err := openAuthority(r.dir, true)
	if err != nil {
		return err
	}

	var (
		orders []*certificateOrder
		left   []error
	)
	for _, e := range entries {
		switch {
		case e.Fault != "":
			left = append(left, fmt.Errorf("%s is not renewed: %s", e.File, e.Fault))
		case e.Kind == pki.KindAuthority:
			left = append(left, fmt.Errorf("%s is an authority's, which is replaced and not renewed", e.File))
		case e.Kind == pki.KindNode:
			orders = append(orders, &certificateOrder{name: e.Name, issuer: authority.Nodes()})
		default:
			orders = append(orders, &certificateOrder{name: e.Name, issuer: authority})
		}
	}

	if err := r.issue(orders); err != nil {
		return err
	}
	return errors.Join(left...)
}

// issue checks every order before it writes any file.
func (r *pkiRun) issue(orders []*certificateOrder) error {
	for _, order := range orders {
		if err := order.prepare(r.renew); err != nil {
			return err
		}
	}

	made := madeCertificates{Certificates: []madeCertificate{}}
	for i, order := range orders {
		files, err := order.issuer.Issue(order.name, order.hosts, spreadLife(r.days, i, len(orders)))
		if err != nil {
			return errors.Join(err, r.out.print(made))
		}
		if order.note != "" {
			r.cmd.PrintErrln("rackvane:", order.note)
		}
		made.Certificates = append(made.Certificates, madeCertificate{Name: order.name, Cert: files.Cert, Key: files.Key, CA: files.CA})
	}
	return r.out.print(made)
}

// spreadLife returns the life of one of n certificates that are made together. The first has all its days.
func spreadLife(days uint16, i, n int) time.Duration {
	life := time.Duration(days) * 24 * time.Hour
	return life - life/10/time.Duration(n)*time.Duration(i)
}

func openAuthority(dir string, renew bool) (*pki.Authority, error) {
	if !renew {
		return pki.Open(dir)
	}
	authority, err := pki.Load(dir)
	if errors.Is(err, pki.ErrNoAuthority) {
		return nil, fmt.Errorf("%w, and --renew makes none; name its folder with --dir", err)
	}
	return authority, err
}

// issuerOf keeps a renewal from turning a node into a user.
func issuerOf(name string, authority *pki.Authority, node, renew bool) *pki.Authority {
	onlyANode := authority.Existing(name) == "" && authority.Nodes().Existing(name) != ""
	if node || (renew && onlyANode) {
		return authority.Nodes()
	}
	return authority
}

// prepare refuses an order that would spoil what exists, and gives a renewal its hosts.
func (o *certificateOrder) prepare(renew bool) error {
	existing := o.issuer.Existing(o.name)
	if _, err := os.Lstat(o.issuer.Files(o.name).Key); existing != "" && errors.Is(err, fs.ErrNotExist) {
		o.note = fmt.Sprintf("the key of %s was not in this folder, so it has a new one; copy both files", o.name)
	}

	switch {
	case existing != "" && !renew:
		return fmt.Errorf("%s exists; give --renew for a new certificate", existing)
	case !renew || o.hostsGiven:
		return nil
	case existing == "":
		o.note = fmt.Sprintf("%s had no certificate in this folder, so its new one is only for that name and for loopback", o.name)
		return nil
	}

	hosts, err := o.issuer.Hosts(o.name)
	if err != nil {
		return fmt.Errorf("the hosts of %s are not known (%w); give them, as %[1]s=HOST,HOST", o.name, err)
	}
	o.hosts = hosts
	return pki.Check(o.name, hosts)
}

type madeCertificates struct {
	Certificates []madeCertificate `json:"certificates"`
}

type madeCertificate struct {
	Name string `json:"name"`
	Cert string `json:"cert"`
	Key  string `json:"key"`
	CA   string `json:"ca"`
}

func (m madeCertificates) tabulate(p *page) {
	for _, c := range m.Certificates {
		p.linef("tls: {cert: %s, key: %s, ca: %s}", c.Cert, c.Key, c.CA)
	}
}

type listedCertificates struct {
	Certificates []pki.Entry `json:"certificates"`
}

func (r *pkiRun) printList() error {
	entries, err := r.chosen()
	if err != nil {
		return err
	}
	return r.out.print(listedCertificates{Certificates: entries})
}

func (l listedCertificates) tabulate(p *page) {
	if len(l.Certificates) == 0 {
		p.linef("No such certificates.")
		return
	}

	p.row("NAME", "KIND", "STARTS", "ENDS", "HOSTS", "NOTES")
	for _, e := range l.Certificates {
		day := func(t time.Time) string { return noteIf(!t.IsZero(), t.Format(time.DateOnly)) }
		hasEnded := !e.Ends.IsZero() && time.Now().After(e.Ends)
		p.row(e.Name, e.Kind, day(e.Starts), day(e.Ends), strings.Join(e.Hosts, ","), joinNotes(noteIf(hasEnded, "ended"), e.Fault))
	}
}
