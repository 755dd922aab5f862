package lldpid

import "strings"

// CDPDevice reads CDP's device ID, which is a name, a name with a serial number or
// a MAC in brackets, or a MAC. It returns the text of a chassis ID, which is that
// MAC if there is one, and the name, if there is one.
func CDPDevice(id []byte) (chassis, name string) {
	chassis = Chassis(Unknown, id)
	if mac, isMAC := MAC(chassis); isMAC {
		return mac, ""
	}

	name, bracketed, _ := strings.Cut(chassis, "(")
	if mac, isMAC := MAC(strings.TrimSuffix(bracketed, ")")); isMAC {
		chassis = mac
	}
	return chassis, strings.TrimSpace(name)
}
