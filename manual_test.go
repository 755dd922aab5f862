package rackvane_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

var (
	codeBlock   = regexp.MustCompile("(?s)```.*?```")
	heading     = regexp.MustCompile(`(?m)^#+ (.*)`)
	localLink   = regexp.MustCompile(`\]\(([^):#\s]*)(?:#([^)\s]+))?\)`)
	punctuation = regexp.MustCompile(`[^\w -]`)
)

func prose(page string) (string, error) {
	content, err := os.ReadFile(page)
	return codeBlock.ReplaceAllString(string(content), ""), err
}

func hasAnchor(text, anchor string) bool {
	for _, found := range heading.FindAllStringSubmatch(text, -1) {
		if strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(found[1]), ""), " ", "-") == anchor {
			return true
		}
	}
	return false
}

func TestTheManualsLinksLeadSomewhere(t *testing.T) {
	pages, err := filepath.Glob("docs/*.md")
	if err != nil {
		t.Fatal(err)
	}

	linked := map[string]bool{}
	for _, page := range append([]string{"README.md", "CHANGELOG.md"}, pages...) {
		text, err := prose(page)
		if err != nil {
			t.Fatal(err)
		}

		for _, link := range localLink.FindAllStringSubmatch(text, -1) {
			target, anchor := page, link[2]
			if link[1] != "" {
				target = filepath.Join(filepath.Dir(page), link[1])
				linked[target] = true
			}
			if there, err := prose(target); err != nil || anchor != "" && !hasAnchor(there, anchor) {
				t.Errorf("%s: nothing is at %s#%s", page, target, anchor)
			}
		}
	}

	for _, page := range pages {
		if !linked[page] {
			t.Errorf("no page leads to %s", page)
		}
	}
}
