// Package released tests that what a release stored opens whole. Each folder of
// testdata was written by the binary of that commit; its keys and passwords guard nothing.
package released
