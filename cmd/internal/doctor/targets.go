package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/internal/domain/poolgap"
	"github.com/rackvane/rackvane/internal/wire/targettable"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/southbound"
	"github.com/rackvane/rackvane/yang"
)

const (
	targetsAtOnce = 64
	reachRemedy   = "see that it runs and listens there, that no firewall is between, and that it admits this login"
)

// checkTargets logs in to each target and reads it once, as the role would.
func (e *exam) checkTargets(ctx context.Context, cfg southbound.Config, targets []rackvane.Target) {
	cfg.TLS, cfg.Enterprise, cfg.Log = e.common.TLS, mib.Enterprise(e.common.SNMP.Enterprise), quiet
	// A copy, so that a changed key is noticed and a new one is not remembered.
	cfg.StateDir = filepath.Join(e.scratch, "targets")
	for _, folder := range southbound.KnownHosts() {
		_ = os.CopyFS(filepath.Join(cfg.StateDir, folder), os.DirFS(filepath.Join(e.stateDir(), folder)))
	}

	found := make([]Finding, len(targets))
	var readers errgroup.Group
	readers.SetLimit(targetsAtOnce)

	for i, target := range targets {
		target = southbound.Addressed(target)
		readers.Go(func() error {
			if client, err := southbound.NewClient(cfg, target); err != nil {
				found[i] = Finding{Check: "targets", Verdict: Skipped, Detail: target.Address + ": the settings for it are refused"}
			} else {
				found[i] = e.reach(ctx, "targets", client, target.Address)
				found[i].Remedy = strings.ReplaceAll(found[i].Remedy, cfg.StateDir, e.stateDir())
			}
			return nil
		})
	}
	_ = readers.Wait()
	e.findings = append(e.findings, found...)
}

func (e *exam) readTargetsFile(path string) (targets []rackvane.Target) {
	if path == "" {
		return nil
	}

	content, err := os.ReadFile(path)
	if err != nil {
		e.add("targets", Broken, "targets-file: "+err.Error(), "correct the path, or the file's rights")
		return nil
	}
	table, err := targettable.Parse(content, filepath.Dir(path))
	if err != nil {
		e.fail("targets", fmt.Errorf("targets-file %s: %w", path, err), "correct the file")
		return nil
	}

	for _, row := range table.Rows {
		targets = append(targets, row.Target)
	}
	return targets
}

func (e *exam) checkServer(ctx context.Context, server rackvane.Target) {
	if server.Address == "" {
		e.add("server", Broken, "no server is named", "set server, or give --server HOST:PORT")
		return
	}
	client, err := southbound.NewClient(southbound.Config{TLS: e.common.TLS, Log: quiet}, server)
	if err != nil {
		e.fail("settings", err, SettingsRemedy)
		return
	}
	e.findings = append(e.findings, e.reach(ctx, "server", client, server.Address))
}

// reach closes the client.
func (e *exam) reach(ctx context.Context, check string, client *southbound.Client, address string) Finding {
	defer client.Close()
	ctx, cancel := context.WithTimeout(ctx, e.Timeout)
	defer cancel()

	tables := append(poolgap.Tables(), yang.TableFor[*yang.ComputeLocal](), yang.TableFor[*yang.TopologyTotals]())
	snapshot, err := client.Fetch(ctx, southbound.Query{Tables: tables})
	switch {
	case err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded):
		return Finding{Check: check, Verdict: Broken, Detail: fmt.Sprintf("%s: no answer in %v", address, e.Timeout), Remedy: reachRemedy}
	case err != nil:
		failure := Failure(check, err, reachRemedy)
		if !strings.Contains(failure.Detail, address) {
			failure.Detail = address + ": " + failure.Detail
		}
		return failure
	}

	verdict, detail, remedy := e.judgeAnswer(snapshot)
	return Finding{Check: check, Verdict: verdict, Detail: address + " " + detail, Remedy: remedy}
}

// judgeAnswer says whether a target that answered is of the right kind, and well.
func (e *exam) judgeAnswer(snapshot *mib.Snapshot) (verdict Verdict, detail, remedy string) {
	local, doubt := mib.Get(snapshot, &yang.ComputeLocal{}), poolgap.Doubt(snapshot)
	hasTopology := mib.Get(snapshot, &yang.TopologyTotals{}) != nil

	switch sweep := mib.Get(snapshot, &yang.TopologySweep{}); {
	case sweep.GetPartial():
		return Warning, "is swept only in part: " + sweep.GetReason(), "see what ibnetdiscover prints on standard error"
	case sweep != nil:
		return OK, fmt.Sprintf("is an InfiniBand subnet of %d cables", snapshot.Len(yang.TableFor[*yang.TopologyLink]())), ""
	case e.role == "controller" && local != nil:
		return Broken, "is a node, not a collector", "list it under a collector's targets, and that collector here"
	case e.role == "collector" && hasTopology:
		return Broken, "is a collector or a controller, not a node", "list it under a controller's domains"
	case doubt != nil:
		detail, remedy = cutRemedy(doubt, "; ", "run doctor on that domain's collector")
		return Warning, "answers, but " + detail, remedy
	case local.GetLldpProblem() != "":
		return Warning, "answers, but its LLDP is silent: " + local.GetLldpProblem(), "run doctor there"
	case local != nil:
		return OK, "answers, as " + cmp.Or(local.GetName(), local.GetChassisId(), "a node with no name"), ""
	}
	return OK, "answers", ""
}
