// Package lab runs real rackvane processes in Linux network namespaces, for tests.
package lab
