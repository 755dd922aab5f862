// Package faults holds tests in which real processes meet a partition, a full
// disk, a clock that steps back, a storm of reconnections and lasting churn.
package faults
