// Package namespaces tests and measures real rackvane processes, cabled with
// veths between network namespaces.
package namespaces
