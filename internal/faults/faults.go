// Package faults gathers everything that is wrong with some settings, so that an
// operator need not mend them one start at a time.
package faults

import (
	"errors"
	"fmt"
)

// A List is an error for each fault. The zero value is empty and ready for use.
type List []error

// Of returns the faults in an error, which may be a List, any other error, or nil.
func Of(err error) List {
	if list, ok := err.(List); ok || err == nil { //nolint:errorlint // A list within a sentence is one fault.
		return list
	}
	return List{err}
}

// Add adds the faults in err, if any.
func (l *List) Add(err error) { *l = append(*l, Of(err)...) }

// Addf adds one fault, as fmt.Errorf makes it.
func (l *List) Addf(format string, args ...any) { *l = append(*l, fmt.Errorf(format, args...)) }

// AddUnder adds the faults in err, each after a prefix that says where it lies.
func (l *List) AddUnder(prefix string, err error) {
	for _, fault := range Of(err) {
		l.Addf("%s%w", prefix, fault)
	}
}

// Err returns the list, or nil if it is empty.
func (l List) Err() error {
	if len(l) == 0 {
		return nil
	}
	return l
}

// Error gives each fault a line.
func (l List) Error() string { return errors.Join(l...).Error() }

// Unwrap lets errors.Is and errors.As see each fault.
func (l List) Unwrap() []error { return l }
