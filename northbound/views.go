package northbound

import "github.com/rackvane/rackvane/northbound/internal/gnmi"

// gnmiViews returns the other models that a role serves through gNMI Get.
func gnmiViews(shared) []gnmi.View { return nil }
