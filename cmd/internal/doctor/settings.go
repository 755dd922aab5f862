package doctor

import "github.com/rackvane/rackvane/internal/faults"

// SettingsRemedy is for a refused setting whose error names no remedy.
const SettingsRemedy = "correct that setting; the reference file rackvane.yaml describes each"

// checkSettings makes a finding of each fault that the role's validation returned.
func (e *exam) checkSettings(validation error) {
	if validation == nil {
		e.pass("settings", "the %s accepts them", e.role)
	}
	for _, fault := range faults.Of(validation) {
		e.fail("settings", fault, SettingsRemedy)
	}
}
