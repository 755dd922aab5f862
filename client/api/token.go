package api

import "time"

// TokenList asks a collector for the tokens with which nodes join.
type TokenList struct{}

func (TokenList) answeredBy(*TokenListAnswer) {}

// A TokenListAnswer lists tokens, the first to expire first.
type TokenListAnswer struct {
	Tokens []Token `json:"tokens"`
}

// A Token is what a collector shows of one.
type Token struct {
	ID string `json:"id"`
	// State is "valid", "expired" or "revoked".
	State   string    `json:"state"`
	Expires time.Time `json:"expires"`
	// Nodes counts those that joined with it, and have not been removed.
	Nodes int    `json:"nodes"`
	Note  string `json:"note,omitempty"`
}

// TokenCreate makes a token.
type TokenCreate struct {
	// For is how long it lasts. The default is a day.
	For  time.Duration
	Note string
}

// A NewToken is the only sight of a token's secret.
type NewToken struct {
	ID      string    `json:"id"`
	Token   string    `json:"token"`
	Expires time.Time `json:"expires"`
	// Server is the collector that was asked.
	Server string `json:"server"`
}

// TokenRevoke ends tokens before their time. The nodes that have joined stay.
type TokenRevoke struct {
	// Tokens are IDs, or whole tokens.
	Tokens []string
}

// A TokenOutcome is the tokens that a request has revoked.
type TokenOutcome struct {
	Summary string   `json:"summary"`
	IDs     []string `json:"ids"`
}
