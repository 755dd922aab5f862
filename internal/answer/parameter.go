package answer

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A Parameter is a field of a question, as a flag or in a URL. Package api describes
// the tags from which it is made.
type Parameter struct {
	Name string
	// Help has braces around the word for the value.
	Help string
	Type reflect.Type

	// Argument is true for one that is no flag, and Body for the content of a file.
	Argument, Body bool
	// List is true for a last argument that may be given as several.
	List bool
	// Optional is true for such a list that may be empty.
	Optional bool

	end   bool // Whether a period stands for its last second.
	index []int
}

func parametersOf(question reflect.Type) []Parameter {
	var parameters []Parameter
	for _, field := range reflect.VisibleFields(question) {
		if field.Anonymous {
			continue
		}

		tag := strings.Split(field.Tag.Get("param"), ",")
		options := tag[1:]
		parameters = append(parameters, Parameter{
			Name:     tag[0],
			Help:     field.Tag.Get("help"),
			Type:     field.Type,
			Argument: slices.Contains(options, "arg"),
			Body:     slices.Contains(options, "body"),
			List:     slices.Contains(options, "list"),
			Optional: slices.Contains(options, "optional"),
			end:      slices.Contains(options, "end"),
			index:    field.Index,
		})
	}
	return parameters
}

// Field returns a pointer to the parameter's field, given one to a question.
func (p Parameter) Field(question any) any {
	return reflect.ValueOf(question).Elem().FieldByIndex(p.index).Addr().Interface()
}

// Set parses a value into a question, to which it is given a pointer. Its error says
// what to give instead.
func (p Parameter) Set(question any, given string) error {
	var (
		err    error
		remedy string
	)
	switch field := p.Field(question).(type) {
	case *string:
		*field = given
	case *[]byte:
		*field = []byte(given)
	case *bool:
		*field, err = strconv.ParseBool(given)
		remedy = "give true or false"
	case *int:
		*field, err = strconv.Atoi(given)
		remedy = "give a whole number"
	case *time.Duration:
		*field, err = time.ParseDuration(given)
		remedy = "give a duration such as 30s"
	case *time.Time:
		*field, err = parseTime(given, p.end)
		remedy = "give an age such as 90m or 7d, or a time such as 2026-12-24 or '2026-12-24 15:04'"
	default:
		return fmt.Errorf("no parameter can be a %s", p.Type)
	}

	if err != nil {
		return errors.New(remedy)
	}
	return nil
}

// parseTime reads an age, or a time that is local unless it has a zone. A date stands
// for its whole day, and a time without seconds for its minute: end chooses their last second.
func parseTime(given string, end bool) (time.Time, error) {
	age, err := ParseDuration(given)
	if err == nil {
		return time.Now().Add(-age.Abs()), nil
	}

	const toTheMinute = "2006-01-02 15:04"
	spelled := strings.Replace(strings.ToUpper(given), "T", " ", 1)
	for _, layout := range []string{time.DateTime + "Z07:00", time.DateTime, toTheMinute, time.DateOnly} {
		first, err := time.ParseInLocation(layout, spelled, time.Local)
		switch {
		case err != nil:
			continue
		case end && layout == toTheMinute:
			return first.Add(time.Minute - time.Second), nil
		case end && layout == time.DateOnly:
			return first.AddDate(0, 0, 1).Add(-time.Second), nil
		}
		return first, nil
	}
	return time.Time{}, err
}

// ParseDuration is that of package time, and also takes whole days, as in 7d.
func ParseDuration(given string) (time.Duration, error) {
	if number, inDays := strings.CutSuffix(given, "d"); inDays {
		days, err := strconv.ParseUint(number, 10, 16)
		return time.Duration(days) * 24 * time.Hour, err
	}
	return time.ParseDuration(given)
}
