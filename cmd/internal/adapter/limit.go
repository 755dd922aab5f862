package adapter

import (
	"errors"
	"strconv"
	"strings"
)

// A Limit is a number of nodes, or a share of them. Its zero value is a tenth. It is
// the value of a flag.
type Limit struct {
	number  int
	percent bool
}

func (l Limit) orDefault() Limit {
	if l.number == 0 {
		return Limit{number: 10, percent: true}
	}
	return l
}

// of returns how many of some nodes that is: at least one.
func (l Limit) of(nodes int) int {
	if l = l.orDefault(); l.percent {
		return max(1, nodes*l.number/100)
	}
	return l.number
}

// Set takes a text such as 4 or 10%.
func (l *Limit) Set(given string) error {
	digits, percent := strings.CutSuffix(strings.TrimSpace(given), "%")
	number, err := strconv.Atoi(strings.TrimSpace(digits))
	if err != nil || number < 1 || (percent && number > 100) {
		return errors.New("give a number of nodes, such as 4, or a share from 1% to 100%")
	}

	*l = Limit{number: number, percent: percent}
	return nil
}

func (l Limit) String() string {
	if l = l.orDefault(); l.percent {
		return strconv.Itoa(l.number) + "%"
	}
	return strconv.Itoa(l.number)
}

// Type names the value in a command's help.
func (Limit) Type() string { return "nodes" }
