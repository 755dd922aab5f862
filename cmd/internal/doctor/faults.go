package doctor

import (
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"sort"
	"strconv"
	"strings"
)

// maxFaults bounds the search, each step of which builds the role several times.
const maxFaults = 25

// allFaults returns every error that try has for the settings. A role stops at
// its first, so the setting at fault is found, put back to its default, and the
// rest tried again. It leaves in cfg what was accepted, and changes no list in place.
func allFaults[C any](cfg *C, try func(C) error) (faults []error) {
	dropped := map[string]int{}
	for len(faults) < maxFaults {
		err := try(*cfg)
		if err == nil {
			return faults
		}
		faults = append(faults, renumber(err, dropped))
		s := search{dropped: dropped, persists: func() bool {
			again := try(*cfg)
			return again != nil && again.Error() == err.Error()
		}}
		if !s.removeFromSection(reflect.ValueOf(cfg).Elem()) {
			return faults
		}
	}
	return append(faults, fmt.Errorf("the search stopped at %d faults; mend these, and look again", maxFaults))
}

// A search removes the cause of one error from the settings.
type search struct {
	// persists reports whether the settings, as they are now, have that error.
	persists func() bool
	// dropped counts the items taken out of each list.
	dropped map[string]int
}

// removeFromSection goes backwards, since a setting may need one before it.
func (s search) removeFromSection(section reflect.Value) bool {
	for i := section.NumField() - 1; i >= 0; i-- {
		key, _, _ := strings.Cut(section.Type().Field(i).Tag.Get("mapstructure"), ",")
		if field := section.Field(i); field.CanSet() && key != "-" && !field.IsZero() && s.remove(key, field) {
			return true
		}
	}
	return false
}

// remove reports whether the cause lay in a setting, and takes out as little as will do.
func (s search) remove(key string, setting reflect.Value) bool {
	given := reflect.ValueOf(setting.Interface())
	setting.SetZero()
	innocent := s.persists()
	setting.Set(given)
	switch {
	case innocent:
		return false
	case setting.Kind() == reflect.Slice && given.Len() > 0:
		culprit := sort.Search(given.Len()-1, func(last int) bool {
			setting.Set(given.Slice(0, last+1))
			return s.persists()
		})
		setting.Set(reflect.AppendSlice(given.Slice3(0, culprit, culprit), given.Slice(culprit+1, given.Len())))
		s.dropped[key]++
	case setting.Kind() != reflect.Struct || !s.removeFromSection(setting):
		setting.SetZero()
	}
	return true
}

var listItem = regexp.MustCompile(`([a-z-]+)\[(\d+)\]`)

// renumber gives an item the place that it has in the file. Lists are checked
// in order, so the items that were dropped stood before it.
func renumber(err error, dropped map[string]int) error {
	return errors.New(listItem.ReplaceAllStringFunc(err.Error(), func(item string) string {
		parts := listItem.FindStringSubmatch(item)
		place, _ := strconv.Atoi(parts[2])
		return fmt.Sprintf("%s[%d]", parts[1], place+dropped[parts[1]])
	}))
}
