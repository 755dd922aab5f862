package main

import (
	"encoding/xml"
	"strings"
	"testing"
)

func TestExportSVG(t *testing.T) {
	t.Parallel()
	demo := startDemo(t)
	draw := func(args ...string) string {
		svg := succeed(t, append([]string{"export", "svg", demo.settings("client")}, args...)...)
		var root struct {
			XMLName xml.Name `xml:"http://www.w3.org/2000/svg svg"`
		}
		if err := xml.Unmarshal([]byte(svg), &root); err != nil {
			t.Fatalf("%v in\n%s", err, svg)
		}
		return svg
	}
	if whole := draw(); !strings.Contains(whole, ">gpu01<") || !strings.Contains(whole, ">npu01<") || !strings.Contains(whole, ">rail eth1<") {
		t.Errorf("the whole fabric:\n%s", whole)
	}
	if part := draw("--node", "GPU01", "--color", "cpus"); !strings.Contains(part, "/64 CPUs<") || strings.Contains(part, ">npu01<") {
		t.Errorf("one group:\n%s", part)
	}
	refuse(t, []string{"export", "svg", demo.settings("client"), "--node", "absent"}, "no node is named")
	refuse(t, []string{"export", "svg", demo.settings("this-machine")}, "not an agent")
	refuse(t, []string{"export", "svg", "--color", "red"}, "--color", "gpus")
	refuse(t, []string{"export", "svg", "--width", "5"}, "--width")
}
