package cabling

import (
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/internal/fabric/export"
	"github.com/rackvane/rackvane/internal/testenv/fixture"
	"github.com/rackvane/rackvane/yang"
)

// siteRows are the site's cables: device, port, device, port.
const siteRows = "\ngpu-01,eth0,leaf1,Ethernet1/1\nleaf1,xe-0/0/2:1,gpu-02,eth0\n"

func csvForms() map[string]string {
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(
		strings.ReplaceAll("Device A,Port A,Device B,Port B"+siteRows, ",", "\t"))

	return map[string]string{
		"sides":         "Device A,Port A,Device B,Port B" + siteRows,
		"A and Z":       "A-End Device,A-End Port #,Z-End Device,Z-End Port #" + siteRows,
		"synonyms":      "srcHostname,Source Interface,dst_host,Destination Intf" + siteRows,
		"roles":         "Server,NIC,Switch,Switch Port" + siteRows,
		"only far":      "Device,Port,Remote Device,Remote Port" + siteRows,
		"bare sides":    "From,From Port,To,To Port" + siteRows + "#gpu-02,eth0,leaf1,swp7",
		"numbered":      "DEVICE1,PORT1,DEVICE2,PORT2" + siteRows,
		"run together":  "DEVICEA,PORTA,DEVICEB,PORTB" + siteRows,
		"vague words":   "Server,Adapter,ToR,ToR Port ID" + siteRows,
		"connected":     "Device,Interface,Connected Device,Connected Interface" + siteRows,
		"vague extras":  "Host,Port,Switch,Port,Adapter,Port ID" + siteRows,
		"merged header": "Side A,,Side B,\nDevice,Port,Device,Port" + siteRows,
		"UTF-16":        utf16,
		"any order":     "Port B,Port speed,Device A,Device B,Port A,Device type\nEthernet1/1,400,gpu-01,leaf1,eth0\nxe-0/0/2:1,,gpu-02,leaf1,eth0,x",
		"a workbook's": "\ufeffGraph of hall 2;;;;;\r\n;;;;;\r\n#;Host;Host port;Switch;Switch port;Note\r\n;Rack 1;;;;\r\n" +
			"1; GPU-01 ;eth0;LEAF1;ethernet1/1;\"a; {b}\"\r\n2;gpu-02;eth0;leaf1;xe-0/0/2:1;\r\n3;;;leaf1;swp9;spare\r\n;;;;;\r\n",
		"NetBox's import": "side_a_site,side_a_device,side_a_type,side_a_name,side_b_device,side_b_type,side_b_name,status,type,label\n" +
			"hall,gpu-01,dcim.interface,eth0,leaf1,dcim.interface,Ethernet1/1,connected,aoc,7\n" +
			"hall,gpu-02,dcim.interface,eth0,leaf1,dcim.interface,xe-0/0/2:1,planned,,\n" +
			"hall,gpu-02,dcim.interface,eth7,leaf1,dcim.interface,swp7,decommissioning,,\n" +
			"hall,leaf1,dcim.consoleport,con0,ts1,dcim.consoleserverport,1,connected,cat6,\n",
		"NetBox's export": "ID,Label,Termination A,Termination B,Status,Type,Tenant,Device A,Device B,Rack A,Rack B,Site A,Site B,Color Name,Comments\n" +
			"1,,eth0 (rail 0),Ethernet1/1,Connected,Active Optical Cabling (AOC),,gpu-01 (A-1007),leaf1,r1,r2,hall,hall,Aqua,\"two\nlines\"\n" +
			"2,,PSU1,Outlet 4,Connected,Power,,gpu-01 (A-1007),pdu1,r1,r1,hall,hall,,\n" +
			"3,,swp64,C-7: Termination A,Connected,,,leaf1,,r2,,hall,hall,,\n" +
			"4,,eth0,xe-0/0/2:1,Connected,,,gpu-02,leaf1,r1,r2,hall,hall,,\n",
		"our export's columns, reordered": "b-node,a-id,a-node,a-port,b-port,b-id\n" +
			"leaf1,02:00:00:00:00:01,gpu-01,eth0,Ethernet1/1,02:00:00:00:00:03\nleaf1,02:00:00:00:00:02,gpu-02,eth0,xe-0/0/2:1,02:00:00:00:00:03",
		"DOT under a list": "# host, port, switch, port\ngraph G { gpu-01:eth0 -- leaf1:Ethernet1/1; gpu-02:eth0 -- leaf1:xe-0/0/2:1 }",
	}
}

func TestPlansAsPeopleKeepThem(t *testing.T) {
	for name, plan := range csvForms() {
		if got := outcome(site, plan); got != "2 of 2" {
			t.Errorf("%s: %s", name, got)
		}
	}
}

func TestUnreadableTables(t *testing.T) {
	const header = "Plan\nDevice A,Port A,Device B,Port B\n"
	for plan, want := range map[string]string{
		"Host,Switch,Device,Port,Port":          `line 1: each of the columns "Host" (1), "Switch" (2), "Device" (3) could have the device`,
		"Device A,Port A,Device B,Port B,NIC B": `"Port A" (2), "Port B" (4), "NIC B" (5) could have the port`,
		"Device,Device,Port,Port":               `which of the ports "Port" (3), "Port" (4) is on which of the devices "Device" (1), "Device" (2)`,
		"Device A,Port A,Device B,Port A":       `"Port A" (2), "Port A" (4) have the port of the same end`,
		"Host,Switch,Port":                      `only the column "Port" (3) has a port`,
		"ID,Termination A,Termination B":        "in NetBox, export All Data",
		siteRows:                                "neither DOT nor a table",
		"PK\x03\x04 {":                          "save the sheet as CSV",
		header:                                  "lists no cable",
		header + "a,1,b,":                       `line 3: "Port B" is empty`,
		header + "a,1,b,1\n,2,b,2":              `line 4: "Device A" is empty`,
		header + "a,01-Jan,b,1":                 `line 3: the port "01-Jan" has been turned into a date`,
		header + "a,1,b,1/2/2003":               "turned into a date",
		"Termination A,Termination B,Device A,Device B\nswp1,\"eth0,eth1\",leaf1,gpu1": "line 2: \"gpu1:eth0,eth1\" is several ports",
	} {
		if got := outcome(site, plan); !strings.Contains(got, want) {
			t.Errorf("%q:\n got %s\nwant %s", plan, got, want)
		}
	}
}

func TestAPortThatIsUsedTwice(t *testing.T) {
	const header = "Device A,Port A,Device B,Port B\n"
	for plan, want := range map[string]string{
		header + "a,1,b,1\n\nc,1,B,1":                                       "line 4 uses B:1, as line 2 does",
		header + "a,1,leaf1,Ethernet1/1\nb,1,leaf1.example.net,Ethernet1/1": "line 3 uses leaf1.example.net:Ethernet1/1, as line 2 does",
		header + "a,1,A,1":                                                  "line 2 cables A:1 to itself",
		"graph {\n a:1 -- b:1 /* one\n */\n \"a\":\"1\" -- c:1\n}":          "line 4 uses a:1, as line 2 does",
		"graph {\n\n a:1 -- b:1 -- c:1 }":                                   "line 3 uses b:1, as line 3 does",
		"graph {\n a:1 -- b:1 [shared=true]\n a:1 -- c:1 }":                 "line 3 uses a:1, as line 2 does",
		"graph { a:1 -- b:1 [shared=true]; a:1 -- c:1 [shared=true] }":      "0 of 2",
		header + "a,1,b,1\nb,1,a,1":                                         "0 of 1",
	} {
		if got := outcome(site, plan); !strings.HasPrefix(got, want) {
			t.Errorf("%q:\n got %s\nwant %s", plan, got, want)
		}
	}
}

func TestBothExportsPassWithOddNamesAndASharedPort(t *testing.T) {
	txn := fixture.Topology("a:-1 b:eth0", "a:-1 c:eth0", "a:2;=3 d:").Begin()
	for id, name := range map[string]string{"a": `=x,"y"`, "b": "twin", "c": "twin", "d": "graph {"} {
		txn.Put(&yang.TopologyNode{Id: &id, Name: &name})
	}

	f := fabric.Read(txn.Snapshot())
	table, err := export.CSV(f, fabric.Intact)
	if err != nil {
		t.Fatal(err)
	}
	for _, plan := range []string{string(table), string(Write(Cables(f)))} {
		if got := outcome(txn.Snapshot(), plan); got != "3 of 3" {
			t.Errorf("%s: %s", plan, got)
		}
	}
}
