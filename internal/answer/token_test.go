package answer

import (
	"errors"
	"testing"

	"github.com/rackvane/rackvane/client/api"
	"github.com/rackvane/rackvane/yang"
)

func TestAControllerDoesNotSayThatThereIsNoToken(t *testing.T) {
	controller := onlyAsked{siteOf(&yang.TopologyRoute{Key: new("self")})}
	if _, err := Ask(t.Context(), controller, api.TokenList{}); !errors.Is(err, api.ErrWrongServer) {
		t.Errorf("got %v", err)
	}
}
