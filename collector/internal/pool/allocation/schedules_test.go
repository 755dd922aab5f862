//go:build !race

package allocation

const defaultSchedules = 10_000
