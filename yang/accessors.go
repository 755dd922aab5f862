package yang

// The generated columns' Get functions are each one call of these.

func getString(p *string) (Value, bool) {
	if p == nil {
		return Value{}, false
	}
	return Value{Text: *p}, true
}

func getBinary(octets []byte) (Value, bool) { return Value{Text: string(octets)}, octets != nil }

func getBool(p *bool) (Value, bool) {
	if p == nil {
		return Value{}, false
	}
	return Value{Number: boolNumber(*p)}, true
}

func getNumber[N uint32 | uint64](p *N) (Value, bool) {
	if p == nil {
		return Value{}, false
	}
	return Value{Number: uint64(*p)}, true
}

// getEnum undoes ygot's numbering, which adds one so that zero means absent.
func getEnum[E ~int64](e E) (Value, bool) {
	if e == 0 {
		return Value{}, false
	}
	return Value{Number: uint64(e - 1)}, true
}

func boolNumber(b bool) uint64 {
	if b {
		return 1
	}
	return 0
}
