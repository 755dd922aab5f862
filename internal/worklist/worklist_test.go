package worklist_test

import (
	"slices"
	"testing"

	"github.com/rackvane/rackvane/internal/worklist"
)

func TestEachItemIsTakenOnceAndInOrder(t *testing.T) {
	var marks [4]bool
	list := worklist.New(func(item int) *bool { return &marks[item] })

	for _, item := range []int{2, 0, 2, 3, 1} {
		list.Add(item)
	}
	list.Remove(3)
	if got := slices.Collect(list.All()); !slices.Equal(got, []int{2, 0, 1}) {
		t.Errorf("it holds %v", got)
	}

	list.Remove(0)
	list.Add(0)
	taken := list.Take()
	if list.Waiting() {
		t.Error("something is left")
	}

	list.Add(1)
	if again := list.Take(); !slices.Equal(taken, []int{2, 0, 1}) || !slices.Equal(again, []int{1}) {
		t.Errorf("it gave %v, and then %v", taken, again)
	}
}
