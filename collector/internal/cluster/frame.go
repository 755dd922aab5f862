package cluster

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"

	gpb "github.com/openconfig/gnmi/proto/gnmi"

	"github.com/rackvane/rackvane/internal/wire/gnmiwire"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

const (
	frameBytes = 256 << 10 // A larger change is cut into several frames.
	maxOffers  = 250_000
)

// A frame is one line of JSON, its header, and then gNMI SubscribeResponses.
// A tree's change counts once its last frame has arrived.
type header struct {
	Kind kind `json:"kind"`
	More bool `json:"more,omitempty"`

	// Of a target.
	Address  string            `json:"address,omitempty"`
	Protocol string            `json:"protocol,omitempty"`
	Origin   yang.TargetOrigin `json:"origin,omitempty"`
	Contact  mib.Contact       `json:"contact,omitzero"`

	Term int64  `json:"term,omitempty"`
	Mark uint64 `json:"mark,omitempty"`
}

type kind string

const (
	targetFrame kind = "target" // The sender has this target, and reads it unless Contact is zero.
	goneFrame   kind = "gone"   // It no longer has it.
	poolFrame   kind = "pool"   // It leads in Term. A new term starts from nothing.
	beatFrame   kind = "beat"   // All that it had at Mark has been sent. It has Term while it leads.
)

// writeFrames sends a change to some tables, or to all if there are none.
func writeFrames(send func([]byte) error, h header, delta mib.Delta, tables []*yang.Table) error {
	var body []byte
	flush := func(more bool) error {
		h.More = more
		line, err := json.Marshal(h)
		if err != nil {
			return err
		}
		frame := append(append(line, '\n'), body...)
		body = body[:0]
		return send(frame)
	}

	if tables == nil {
		for table := range delta.Tables() {
			tables = append(tables, table)
		}
	}

	encoder := gnmiwire.Encoder{Encoding: gpb.Encoding_PROTO}
	for _, table := range tables {
		for before, after := range delta.Rows(table) {
			body = encoder.Append(body, gnmiwire.RowChange{Table: table, Columns: table.Columns, Before: before, After: after})
			if len(body) >= frameBytes {
				if err := flush(true); err != nil {
					return err
				}
			}
		}
	}
	return flush(false)
}

// A frameReader rebuilds the trees of one stream.
type frameReader struct {
	targets map[string]*gnmiwire.Decoder
	pool    *gnmiwire.Decoder
	term    int64
}

// read applies a frame, and returns its tree so far, which is nil for a frame that has none.
func (r *frameReader) read(frame []byte) (h header, _ *mib.Snapshot, _ error) {
	line, body, _ := bytes.Cut(frame, []byte("\n"))
	if err := json.Unmarshal(line, &h); err != nil {
		return h, nil, fmt.Errorf("it sent a malformed frame: %w", err)
	}

	var decoder *gnmiwire.Decoder
	switch h.Kind {
	case goneFrame:
		delete(r.targets, h.Address)
	case poolFrame:
		if r.pool == nil || r.term != h.Term {
			r.pool, r.term = gnmiwire.NewDecoder(poolTables...), h.Term
		}
		decoder = r.pool
	case targetFrame:
		if h.Address == mib.Self || h.Address == mib.Others || !targetAddress.Fits(h.Address) ||
			h.Origin < yang.TargetOriginSettings || h.Origin > yang.TargetOriginJoined {
			return h, nil, errors.New("it sent a malformed target")
		}

		decoder = r.targets[h.Address]
		if decoder == nil && len(r.targets) >= maxOffers {
			return h, nil, fmt.Errorf("it sent more than %d targets, which is the limit", maxOffers)
		}
		if decoder == nil || h.Contact.Since.IsZero() {
			decoder = gnmiwire.NewDecoder()
			r.targets[h.Address] = decoder
		}
		h.Contact.Reason = yang.ColumnFor[*yang.TopologyTarget]("reason").Fit(h.Contact.Reason)
	}

	if decoder == nil {
		return h, nil, nil
	}
	err := decoder.Decode(body)
	return h, decoder.Snapshot().WithContact(h.Contact), err
}
