package targetfile

import (
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/internal/wire/targettable"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

const five = "address\na\nb\nc\nd\ne\n"

type rig struct {
	*testing.T
	path     string
	env      Env
	follower *Follower
	hosts    string
}

func newRig(t *testing.T, content string) *rig {
	r := &rig{T: t, path: filepath.Join(t.TempDir(), "targets.csv")}
	r.env = Env{
		StateDir: t.TempDir(),
		Log:      slog.New(slog.DiscardHandler),
		Check: func(target rackvane.Target) error {
			if target.Protocol == "snmp" {
				return errors.New("no credentials")
			}
			return nil
		},
		Apply: func(targets []rackvane.Target) error {
			r.hosts = ""
			for _, target := range targets {
				r.hosts += strings.TrimSuffix(target.Address, ":9339")
			}
			return nil
		},
	}

	r.write(content)
	r.start()
	return r
}

func (r *rig) start() {
	r.hosts, r.env.Served = "", new(mib.Store)

	var err error
	if r.follower, err = Open(r.path, r.env); err != nil {
		r.Fatal(err)
	}
}

func (r *rig) write(content string) {
	if err := os.WriteFile(r.path, []byte(content), 0o600); err != nil {
		r.Fatal(err)
	}
}

// expect lets the file settle. An empty reason wants none.
func (r *rig) expect(hosts, reason string) {
	r.Helper()
	r.follower.step()
	r.follower.step()

	told := mib.Get(r.env.Served.Snapshot(mib.Self), &yang.TopologyTargetFile{}).GetReason()
	if r.hosts != hosts || !strings.Contains(told, reason) || (reason == "" && told != "") {
		r.Errorf("got %q with the reason %q, want %q with %q", r.hosts, told, hosts, reason)
	}
}

func TestWhatIsTakenAndWhatIsHeldBack(t *testing.T) {
	for name, c := range map[string]struct{ from, to, hosts, reason string }{
		"a row is added":            {from: five, to: five + "f", hosts: "abcdef"},
		"the last row goes":         {from: five, to: "address\na\nb\nc\nd\n", hosts: "abcd"},
		"rows in the middle go":     {from: five, to: "address\na\nb\ne", hosts: "abe"},
		"a host list shrinks":       {from: "address\nn[1-9]\n", to: "address\nn[1-2]\n", hosts: "n1n2"},
		"all are renamed":           {from: five, to: "address\nv\nw\nx\ny\nz\n", hosts: "vwxyz"},
		"all go, and it says so":    {from: five, to: "address\n# end\n"},
		"empty":                     {from: five, to: "", hosts: "abcde", reason: "no header"},
		"only the header":           {from: five, to: "address\n", hosts: "abcde", reason: "no rows"},
		"cut after a line":          {from: five, to: "address\na\nb\nc\n", hosts: "abcde", reason: "lost its last rows"},
		"cut, and in another order": {from: five, to: "address\ne\nd\n", hosts: "abcde", reason: "most of its rows"},
		"cut in an address":         {from: "address\na\nb17\n", to: "address\na\nb1", hosts: "ab17", reason: "middle of a line"},
		"cut in a password":         {from: "address,password\na,secret\n", to: "address,password\na,sec", hosts: "a", reason: "middle of a line"},
		"the mark is gone":          {from: five + "# end\n", to: "address\na\nb\nc\nd\n", hosts: "abcde", reason: "lost its last line"},
		"a target is refused":       {from: five, to: "address,protocol\na\nb\nc\nd\ne,snmp\n", hosts: "abcde", reason: "line 6: no credentials"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, c.from)
			r.write(c.to)
			r.expect(c.hosts, c.reason)

			r.start()
			r.expect(c.hosts, c.reason)
		})
	}
}

func TestNoBeginningOfAFileDropsMoreThanItsLastLine(t *testing.T) {
	const rows = "address,username,password\r\nn1,noc,secret\r\nn10,noc,secret\r\nn[11-14],noc,\"a,b\"\r\nn100,noc,secret\r\n"

	for whole, mayLose := range map[string]int{rows: 1, rows + targettable.EndMark + "\r\n": 0} {
		last, err := targettable.Parse([]byte(whole), "")
		if err != nil {
			t.Fatal(err)
		}

		for length := range whole {
			next, err := targettable.Parse([]byte(whole[:length]), "")
			if err != nil || checkWhole(last, next) != nil {
				continue
			}
			for i, row := range last.Rows[:len(last.Rows)-mayLose] {
				if i >= len(next.Rows) || next.Rows[i] != row {
					t.Errorf("%q is taken, and harms %s", whole[:length], row.Address)
				}
			}
		}
	}
}

func TestAFileThatStillChangesIsNotJudged(t *testing.T) {
	r := newRig(t, five)
	for _, content := range []string{"", "address\na\nb\nc\nd\n", five + "f\n"} {
		r.write(content)
		r.follower.step()
		if r.hosts != "abcde" {
			t.Errorf("%q was taken at first sight", content)
		}
	}
	r.expect("abcdef", "")
}

func TestAMissingFile(t *testing.T) {
	r := newRig(t, five)
	if err := os.Remove(r.path); err != nil {
		t.Fatal(err)
	}
	r.expect("abcde", "cannot be read")
	r.start()
	r.expect("abcde", "cannot be read")

	if err := r.follower.Follow(r.path + ".typo"); err == nil {
		t.Error("another file, which is not there, is followed")
	}
	r.write(five + "f\n")
	r.expect("abcdef", "")

	if err := errors.Join(r.follower.Follow(""), os.Remove(r.path)); err != nil {
		t.Fatal(err)
	}
	r.expect("", "")
	if _, err := Open(r.path, r.env); err == nil {
		t.Error("a collector starts with neither the file nor a copy")
	}
}
