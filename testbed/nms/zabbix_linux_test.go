package nms_test

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/rackvane/rackvane/internal/testenv"
	"github.com/rackvane/rackvane/internal/testenv/fixture"
)

const (
	zabbixSQL      = "/usr/share/zabbix-server-pgsql"
	zabbixFrontend = "/usr/share/zabbix"
)

type object = map[string]any

func TestZabbixDiscoversLiveValues(t *testing.T) {
	t.Parallel()
	z := newZabbix(t)
	s := startSite(t)

	// The second import must update the first in place.
	z.importTemplates(printed(t, "zabbix"))
	before := z.list("item.get", object{"templated": true}, "itemid")
	z.importTemplates(printed(t, "zabbix", "--enterprise", enterprise))
	if after := z.list("item.get", object{"templated": true}, "itemid"); before == "" || before != after {
		t.Errorf("a second import changed the items from\n%s\nto\n%s", before, after)
	}
	z.addHost("agent", s.faulty.Addr("snmp"))
	z.addHost("collector", s.collector.Addr("snmp"))
	z.startServer()

	items := z.await("item.get", object{"monitored": true}, []string{"name", "lastvalue"},
		"Total: nodes|2\n", "Domain east: graphics max|15\n", "Node: graphics max|7\n",
		"Findings: critical|1\n", "NIC gpu01 sim0: source|3\n", "Device gpu7: healthy|")
	if strings.Contains(items, "Node gp") || strings.Contains(items, "Target") {
		t.Errorf("rows that nobody chose have items:\n%s", items)
	}
	z.await("problem.get", object{"tags": []object{{"tag": "node", "value": "gpu01"}}}, []string{"name", "severity", "opdata"}, "fault gpu01|4|gpu7: simulated ECC errors")

	s.stopHealthy()
	z.awaitProblems("failed-target gpü02 " + s.healthy.Addr("gnmi"))
	s.startHealthy()
	succeed(t, exec.Command(fixture.Binary(t), "maintenance", "start", "gpu01", "--for", "1h",
		"--server", s.collector.Addr("gnmi"), "--ca", s.admin.CA, "--cert", s.admin.Cert, "--key", s.admin.Key))
	testenv.Eventually(t, func() error {
		if open := z.list("problem.get", object{}, "name"); strings.Contains(open, "target") || strings.Contains(open, "gpu01") {
			return errors.New("still open:\n" + open)
		}
		return nil
	})
	for _, method := range []string{"item.get", "discoveryrule.get"} {
		if broken := z.list(method, object{"monitored": true, "filter": object{"state": 1}}, "name", "error"); broken != "" {
			t.Errorf("unsupported:\n%s", broken)
		}
	}
}

// A zabbix is a throwaway installation: a database on a Unix socket, the
// frontend's API on loopback, and a server.
type zabbix struct {
	*testing.T
	dir, api, token string
	owner           *syscall.SysProcAttr
}

func newZabbix(t *testing.T) *zabbix {
	t.Helper()
	testenv.Program(t, "zabbix_server")
	found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb")
	if _, err := os.Stat(zabbixFrontend); err != nil || found == nil {
		testenv.Missing(t, "Debian's postgresql and zabbix-frontend-php are not installed")
	}
	// Not t.TempDir: its parent is closed to other users, and too long for sockets.
	z := &zabbix{T: t, dir: must(os.MkdirTemp("", "zabbix")), owner: &syscall.SysProcAttr{Pdeathsig: syscall.SIGINT}}
	t.Cleanup(func() { _ = os.RemoveAll(z.dir) })
	if os.Geteuid() == 0 { // PostgreSQL and Zabbix refuse root.
		nobody := must(user.Lookup("nobody"))
		uid, gid := must(strconv.Atoi(nobody.Uid)), must(strconv.Atoi(nobody.Gid))
		z.owner.Credential = &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
		if err := os.Chown(z.dir, uid, gid); err != nil {
			t.Fatal(err)
		}
	}
	z.startDatabase(filepath.Dir(found[0]))
	z.startFrontend()
	return z
}

func (z *zabbix) owned(cmd *exec.Cmd) *exec.Cmd {
	cmd.Dir, cmd.SysProcAttr = z.dir, z.owner
	return cmd
}

func (z *zabbix) startDatabase(bin string) {
	succeed(z.T, z.owned(exec.Command(bin+"/initdb", "--no-sync", "--auth=trust", "--username=zabbix", "--encoding=UTF8", "--no-locale", "db")))
	start(z.T, z.owned(peer(z.T, bin+"/postgres", "-D", "db", "-F", "-h", "", "-k", z.dir)))
	connect := []string{"--host", z.dir, "--username", "zabbix", "--dbname", "postgres"}
	testenv.Eventually(z, func() error { return exec.Command(bin+"/pg_isready", connect...).Run() })

	psql := exec.Command(bin+"/psql", append(connect, "--no-psqlrc", "--quiet", "--single-transaction", "--set=ON_ERROR_STOP=1", "--file=-")...)
	// Of the stock data, only what a login needs. That leaves out every template,
	// action and media type, the host "Zabbix server" and the scan of 192.168.0.0/24,
	// so the server has nothing to contact but the hosts that the test adds.
	essential := regexp.MustCompile(`(?m)^INSERT INTO (role|role_rule|users|usrgrp|users_groups|hstgrp|config) .*\n`)
	psql.Stdin = bytes.NewReader(slices.Concat(unzipped("schema"), bytes.Join(essential.FindAll(unzipped("data"), -1), nil)))
	succeed(z.T, psql)
}

func unzipped(name string) []byte {
	zipped := must(os.ReadFile(filepath.Join(zabbixSQL, name+".sql.gz")))
	return must(io.ReadAll(must(gzip.NewReader(bytes.NewReader(zipped)))))
}

// startFrontend serves the API. Debian builds in a path under /etc for its settings,
// so PHP first loads a copy of the class that holds that path.
func (z *zabbix) startFrontend() {
	settings := save(z.T, z.dir, "zabbix.conf.php", fmt.Sprintf(
		`<?php $DB = ['TYPE' => 'POSTGRESQL', 'SERVER' => '%s', 'DATABASE' => 'postgres', 'USER' => 'zabbix', 'DOUBLE_IEEE754' => true];`, z.dir))
	stock := string(must(os.ReadFile(zabbixFrontend + "/include/classes/core/CConfigFile.php")))
	prepended := save(z.T, z.dir, "CConfigFile.php", strings.Replace(stock, "/etc/zabbix/zabbix.conf.php", settings, 1))

	address := testenv.FreeAddress(z)
	start(z.T, peer(z.T, "php", "-d", "auto_prepend_file="+prepended, "-S", address, "-t", zabbixFrontend))
	z.api = "http://" + address + "/api_jsonrpc.php"
	testenv.Eventually(z, func() error {
		return z.try("user.login", object{"username": "Admin", "password": "zabbix"}, &z.token) // Zabbix's stock login.
	})
}

func (z *zabbix) startServer() {
	settings := fmt.Sprintf("DBHost=%[1]s\nSocketDir=%[1]s\nTmpDir=%[1]s\nPidFile=%[1]s/pid\n", z.dir) +
		"DBName=postgres\nDBUser=zabbix\nLogType=console\nCacheUpdateFrequency=1\nHousekeepingFrequency=0\n"
	// Without trappers, it listens on no port.
	for kind := range strings.FieldsSeq("Trappers Pingers Discoverers HTTPPollers ProxyPollers ODBCPollers HistoryPollers") {
		settings += "Start" + kind + "=0\n"
	}
	for kind := range strings.FieldsSeq("Pollers Preprocessors Alerters DBSyncers LLDProcessors") {
		settings += "Start" + kind + "=1\n"
	}
	start(z.T, z.owned(peer(z.T, "zabbix_server", "--foreground", "--config", save(z.T, z.dir, "server.conf", settings))))
}

func (z *zabbix) try(method string, params, result any) error {
	request := object{"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
	if z.token != "" {
		request["auth"] = z.token
	}
	content, err := body(http.Post(z.api, "application/json", bytes.NewReader(must(json.Marshal(request)))))
	if err != nil {
		return err
	}
	reply := struct{ Result, Error any }{Result: result}
	if err := json.Unmarshal([]byte(content), &reply); err != nil || reply.Error != nil {
		return errors.New(method + ": " + content)
	}
	return nil
}

func (z *zabbix) call(method string, params, result any) {
	z.Helper()
	if err := z.try(method, params, result); err != nil {
		z.Fatal(err)
	}
}

// list returns a sorted line for each object: its fields, separated by bars.
func (z *zabbix) list(method string, params object, fields ...string) string {
	z.Helper()
	var objects []map[string]any
	params["output"] = fields
	z.call(method, params, &objects)
	var lines []string
	for _, o := range objects {
		var values []string
		for _, field := range fields {
			values = append(values, fmt.Sprint(o[field]))
		}
		lines = append(lines, strings.Join(values, "|")+"\n")
	}
	slices.Sort(lines)
	return strings.Join(lines, "")
}

func (z *zabbix) await(method string, params object, fields []string, texts ...string) (list string) {
	z.Helper()
	testenv.Eventually(z, func() error {
		list = z.list(method, params, fields...)
		return holds(list, texts...)
	})
	return list
}

func (z *zabbix) awaitProblems(names ...string) {
	z.Helper()
	z.await("problem.get", object{}, []string{"name"}, names...)
}

func (z *zabbix) importTemplates(source string) {
	z.Helper()
	rules := object{}
	for kind := range strings.FieldsSeq("items discoveryRules triggers valueMaps") {
		rules[kind] = object{"createMissing": true, "updateExisting": true, "deleteMissing": true}
	}
	rules["groups"] = object{"createMissing": true}
	rules["templates"] = object{"createMissing": true, "updateExisting": true}
	z.call("configuration.import", object{"format": "yaml", "source": source, "rules": rules}, nil)
}

func (z *zabbix) addHost(role, address string) {
	z.Helper()
	template := z.list("template.get", object{"filter": object{"host": "Rackvane " + role + " by SNMP"}}, "templateid")
	z.call("host.create", object{
		"host": role, "groups": []object{{"groupid": 2}}, "templates": []object{{"templateid": strings.TrimSpace(template)}},
		"interfaces": []object{{
			"type": 2, "main": 1, "useip": 1, "ip": "127.0.0.1", "dns": "", "port": portOf(address),
			"details": object{"version": 2, "bulk": 1, "community": community},
		}},
		"macros": []object{
			{"macro": "{$RACKVANE.INTERVAL}", "value": "1s"},
			{"macro": "{$RACKVANE.DISCOVERY.INTERVAL}", "value": "2s"},
			{"macro": "{$RACKVANE.ALWAYS.MATCHES}", "value": "sim0"},
		},
	}, nil)
}
