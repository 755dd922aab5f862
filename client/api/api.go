// Package api has the questions that rackvane answers, and their answers. It
// imports only the standard library.
//
// A question is named after its command, and its fields are that command's flags:
// [Place] is 'rackvane place' and /api/v1/place. Its answer, [PlaceAnswer], encodes
// as the JSON that both print. Later releases add fields, so key every literal and
// ignore unknown JSON.
//
// A question's field has the tag param, which is the name of its parameter and its
// options, and the tag help, in which braces mark the word for its value.
//
//	arg      is required, and is an argument of the command
//	list     is a host list, which the command also takes as several arguments
//	optional is such a list that may be left out
//	body     is the body of a POST, and a file that the command's argument names
//	end      a date, or a time without seconds, stands for its last second
package api

// A Question is answered by an A. Only this package's types are questions.
type Question[A any] interface {
	answeredBy(*A)
}

// Capacity is a node's compute, as its LLDP frames carry it.
type Capacity struct {
	// State is forwarding, reserved, serving or fault.
	State     string `json:"state"`
	General   Amount `json:"general"`   // Logical CPUs.
	Graphics  Amount `json:"graphics"`  // GPUs.
	Dedicated Amount `json:"dedicated"` // FPGAs, NPUs and other accelerators.
}

// An Amount is one class of compute, in hundredths of a device: 8 GPUs are 800.
type Amount struct {
	Max       uint32 `json:"max"`
	Remaining uint32 `json:"remaining"`
}
