package joining

import (
	"crypto/subtle"
	"strings"
	"time"

	"github.com/rackvane/rackvane/internal/fabric/names"
	"github.com/rackvane/rackvane/internal/wire/joinwire"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

var nodeName = yang.ColumnFor[*yang.TopologyJoinedNode]("name")

// A hearing holds the rules of who gets a certificate.
type hearing struct {
	// config is the running configuration, with the nodes that this hearing has let in.
	config *mib.Txn
	served *mib.Snapshot
	// initial is init's token, which counts before it has a row. It may be nil.
	initial *yang.TopologyJoinToken
	now     time.Time
	// allow counts a change against a token's rate.
	allow func(tokenID string, now time.Time) bool
}

// judge returns the row for which a petition gets its certificate, and whether that is yet to be stored.
func (h hearing) judge(p *petition) (node *yang.TopologyJoinedNode, changes bool, err error) {
	known := mib.Get(h.config.Snapshot(), &yang.TopologyJoinedNode{Id: &p.keyID})
	node = &yang.TopologyJoinedNode{Id: &p.keyID, Address: new(p.Address.String())}

	switch {
	case known == nil:
		node.Name = &p.Name
		node.Token, err = h.admitNew(p)
	case p.Name != "" && !names.Same(p.Name, known.GetName()):
		err = mib.Refuse(mib.ErrConflict, "this key has joined as %q; to rename that node, run 'rackvane target remove' on it first, "+
			"and if this machine is a copy of it, remove agent.key here", known.GetName())
	case known.GetAddress() == node.GetAddress():
		return known, false, nil
	default: // It has moved.
		node.Name, node.Token = known.Name, known.Token
	}

	if err == nil {
		err = h.checkFree(node, known == nil)
	}
	if err == nil && !h.allow(node.GetToken(), h.now) {
		err = mib.Refuse(mib.ErrExhausted, "a token lets in at most %d nodes a second; wait", joinsPerSecond)
	}
	return node, err == nil, err
}

// admitNew returns the ID of the token that lets a new key in.
func (h hearing) admitNew(p *petition) (tokenID *string, _ error) {
	const remedy = "; make another with 'rackvane token create'"
	if p.Secret == "" {
		return nil, mib.Refuse(mib.ErrDenied, "this node has been removed, or never joined; run 'rackvane join' on it")
	}

	sought := joinwire.Sought(p.Secret)
	token := mib.Get(h.config.Snapshot(), sought)
	if token == nil {
		token = h.initial
	}

	switch {
	case subtle.ConstantTimeCompare([]byte(token.GetDigest()), []byte(sought.GetDigest())) != 1:
		return nil, mib.Refuse(mib.ErrDenied, "the token is wrong, or expired long ago"+remedy)
	case token.GetRevoked():
		return nil, mib.Refuse(mib.ErrDenied, "the token has been revoked"+remedy)
	case !h.now.Before(expiry(token)):
		return nil, mib.Refuse(mib.ErrDenied, "the token expired at %s"+remedy, expiry(token).UTC().Format(time.RFC3339))
	case names.Fold(p.Name) == "" || p.Name != strings.TrimSpace(p.Name) || !nodeName.Fits(p.Name):
		return nil, mib.Refuse(mib.ErrInvalid, "a node's name is one line of 1 to %d bytes, with no space around it", nodeName.MaxLength)
	}
	return token.Id, nil
}

// checkFree refuses an address that another key holds and, for a new node, a name. An
// agent that was set up by hand holds both too, but may join as it is.
func (h hearing) checkFree(node *yang.TopologyJoinedNode, isNew bool) error {
	const remedy = "or if that node is gone or has a new key, run 'rackvane target remove' on it first"
	check := func(name, address string, mayBeItself bool) error {
		sameName, sameAddress := names.Same(name, node.GetName()), address == node.GetAddress()
		switch {
		case sameName && sameAddress && mayBeItself:
		case sameName && isNew:
			return mib.Refuse(mib.ErrConflict, "the name %q is taken, by %q at %s; choose another, %s", node.GetName(), name, address, remedy)
		case sameAddress:
			return mib.Refuse(mib.ErrConflict, "%s is taken, by %q; listen on another port, %s", address, name, remedy)
		}
		return nil
	}

	for other := range mib.All[*yang.TopologyJoinedNode](h.config.Snapshot()) {
		if err := check(other.GetName(), other.GetAddress(), false); err != nil {
			return err
		}
	}

	for target := range mib.All[*yang.TopologyTarget](h.served) {
		// One that has told no name of its own goes by its address.
		hasName := target.GetName() != "" && target.GetName() != target.GetAddress()
		if !hasName || target.Protocol != yang.TargetProtocolGnmi || target.Origin == yang.TargetOriginJoined {
			continue
		}
		if err := check(target.GetName(), target.GetAddress(), true); err != nil {
			return err
		}
	}
	return nil
}
