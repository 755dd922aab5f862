package targettable

import (
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func describe(table *Table) string {
	var words []string
	for _, row := range table.Rows {
		words = append(words, strings.Join(strings.Fields(fmt.Sprint(row.Address, " ", row.Protocol, " ", row.Community, " ", row.PasswordFile)), " "))
	}
	return strings.Join(words, "; ")
}

func TestATableAsPeopleSaveIt(t *testing.T) {
	const (
		clean = "address,protocol,community\ngpu1:9339,gnmi,\ngpu2:9339,gnmi,\n192.0.2.1:161,snmp,lab\n"
		want  = "gpu1:9339 gnmi; gpu2:9339 gnmi; 192.0.2.1:161 snmp lab"
	)
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(clean, ",", "\t"))

	for name, typed := range map[string]string{
		"clean":        clean,
		"UTF-16":       utf16,
		"host list":    "host,protocol,community\ngpu[1-2]\ngpu2\n192.0.2.1,snmp,lab",
		"spreadsheet":  "\ufeffHall 2;;;\r\n;;;\r\nCommunity;Host Name;Port;PROTOCOL\r\n;gpu1;9339.0;gNMI\r\n;;;\r\n; gpu2 ;;\r\nlab;192.0.2.1;161;SNMP\r\n\"# end\";;;\r\n",
		"an inventory": "Name,Rack,IP Address,protocol,community\nfirst,r1,gpu1,,\nsecond,r1,gpu2,,\n#third,r1,gpu3,,\nleaf1,r2,192.0.2.1/24,snmp,lab\n",
	} {
		table, err := Parse([]byte(typed), "/etc")
		if err != nil {
			t.Errorf("%s: %v", name, err)
		} else if got := describe(table); got != want || table.Marked != (name == "spreadsheet") {
			t.Errorf("%s: got %s, marked: %v", name, got, table.Marked)
		}
	}
}

func TestAddressesAndPaths(t *testing.T) {
	table, err := Parse([]byte("address,passwordFile\n2001:db8::1,noc\n[2001:db8::2],/noc\n[2001:db8::3]:06030\n192.0.2.[8-9]:57400\n"), "/etc")
	if err != nil {
		t.Fatal(err)
	}

	const want = "[2001:db8::1]:9339 gnmi /etc/noc; [2001:db8::2]:9339 gnmi /noc; [2001:db8::3]:6030 gnmi; 192.0.2.8:57400 gnmi; 192.0.2.9:57400 gnmi"
	if got := describe(table); got != want {
		t.Errorf("got %s", got)
	}
}

func TestAColumnOfAddressesAlone(t *testing.T) {
	table, err := Parse([]byte("address\n# rack 1\ngpu1\n#gpu2\n# end\n"), "")
	if err != nil || describe(table) != "gpu1:9339 gnmi" {
		t.Errorf("got %v, %v", table, err)
	}
}

func TestFaultyTables(t *testing.T) {
	for typed, want := range map[string]string{
		"":                                   "no header",
		"gpu1,gnmi\n":                        "no header",
		"PK\x03\x04":                         "workbook",
		"address,Address\n":                  "line 1: two columns",
		"address,protocol\ngpu1\n,snmp\n":    "line 3: it has no address",
		"address\ngpu1:\n":                   `line 2: "gpu1:" is no address`,
		"address\ngpu[1-\n":                  "line 2",
		"address\n192.0.2.0/24\n":            "is no address",
		"address\n192.0.2.1 (old)\n":         "is no address",
		"address\n192.0.2.300:161\n":         "is no IP address",
		"address\nleaf 1\n":                  "is no address",
		"address,port\nleaf1,swp1\n":         `the port is "swp1"`,
		"address,protocol\nib0,infiniband\n": "use gnmi, snmp or netconf",
		"address,community\nleaf1,lab\n":     "column protocol",
		"address,plaintext\nleaf1,x\n":       "true or false",
		"address,username\ngpu1,a\ngpu1,b\n": "line 3: gpu1:9339 is also on line 2",
		"address\na[1-100001]\n":             "line 2",
	} {
		if _, err := Parse([]byte(typed), ""); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", typed, err, want)
		}
	}
}
