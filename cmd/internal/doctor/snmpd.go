package doctor

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"strconv"
	"strings"

	"github.com/gosnmp/gosnmp"

	"github.com/rackvane/rackvane/internal/wire/snmpwire"
	"github.com/rackvane/rackvane/mib"
)

var lldpMIB = snmpwire.OID{1, 0, 8802, 1, 1, 2}

// checkSNMPD asks what an NMS would see of the role through the master agent.
func (e *exam) checkSNMPD(ctx context.Context) {
	master := e.common.SNMP.AgentX
	if master == "" {
		return
	}

	network, address := masterAddress(master)
	conn, err := (&net.Dialer{Timeout: e.Timeout}).DialContext(ctx, network, address)
	if err != nil {
		e.add("snmpd", Broken, "snmp.agentx: "+err.Error(),
			fmt.Sprintf("put 'master agentx' and 'agentXSocket %s' in snmpd.conf, and restart snmpd; a Unix socket needs agentXPerms too", master))
		return
	}
	_ = conn.Close()
	e.pass("snmpd", "a master agent listens at %s", master)

	switch {
	case e.running == 0:
		e.add("snmpd", Skipped, "its view shows our objects only while the "+e.role+" runs", "start it, and look again")
	case e.Community == "" && e.common.SNMP.Community == "" && len(e.common.SNMP.Users) == 0:
		e.add("snmpd", Skipped, "there is no login with which to try its view", "give --community, or list snmpd's v3 user under snmp.users")
	default:
		e.checkView(ctx)
	}
}

func masterAddress(setting string) (network, address string) {
	switch scheme, rest, _ := strings.Cut(setting, ":"); {
	case strings.HasPrefix(setting, "/"):
		return "unix", setting
	case strings.EqualFold(scheme, "unix"):
		return "unix", rest
	case strings.EqualFold(scheme, "tcp"), strings.EqualFold(scheme, "tcp6"):
		return "tcp", rest
	}
	return "tcp", setting
}

func (e *exam) checkView(ctx context.Context) {
	const silent = "give snmpd's address with --snmpd, and a community that it admits with --community"
	client, err := e.dialSNMPD(ctx)
	if err != nil {
		e.add("snmpd", Broken, "--snmpd: "+err.Error(), silent)
		return
	}
	defer client.Close()

	type subtree struct {
		name string
		root snmpwire.OID
	}
	subtrees := []subtree{{"RACKVANE-MIB", mib.Enterprise(e.common.SNMP.Enterprise).Root()}}
	if e.role == "agent" {
		subtrees = append(subtrees, subtree{"LLDP-MIB", lldpMIB})
	}

	for _, s := range subtrees {
		root := "." + strings.TrimPrefix(s.root.String(), ".")
		reply, err := client.GetNext([]string{root})
		switch {
		case err != nil:
			e.add("snmpd", Broken, fmt.Sprintf("snmpd at %s does not answer: %v", e.SNMPD, err), silent)
			return
		case len(reply.Variables) == 1 && strings.HasPrefix(reply.Variables[0].Name, root+"."):
			e.pass("snmpd", "snmpd at %s shows %s", e.SNMPD, s.name)
		default:
			e.add("snmpd", Broken, fmt.Sprintf("snmpd at %s does not show %s", e.SNMPD, s.name),
				fmt.Sprintf("add 'view NAME included %s' to this login's view in snmpd.conf; if that is there, see the %s's log for AgentX", root, e.role))
		}
	}
}

func (e *exam) dialSNMPD(ctx context.Context) (*gosnmp.GoSNMP, error) {
	host, service, err := net.SplitHostPort(e.SNMPD)
	if err != nil {
		return nil, err
	}
	port, err := strconv.ParseUint(service, 10, 16)
	if err != nil {
		return nil, fmt.Errorf("%q is no port", service)
	}

	client := &gosnmp.GoSNMP{
		Context: ctx, Target: host, Port: uint16(port), Timeout: e.Timeout / 2, Retries: 1,
		Version: gosnmp.Version2c, Community: cmp.Or(e.Community, e.common.SNMP.Community),
	}
	if client.Community == "" {
		if err := snmpwire.User(e.common.SNMP.Users[0]).Validate(); err != nil {
			return nil, err
		}
		snmpwire.User(e.common.SNMP.Users[0]).Configure(client)
	}
	return client, client.Connect()
}
