package client

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/x509"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/rackvane/rackvane/client/api"
	"github.com/rackvane/rackvane/internal/answer"
	"github.com/rackvane/rackvane/internal/process/pki"
	"github.com/rackvane/rackvane/internal/wire/joinwire"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// CreateToken makes a token with which nodes join a collector. Only its digest is sent.
func (c *Client) CreateToken(ctx context.Context, request api.TokenCreate) (*api.NewToken, error) {
	expires := time.Now().Add(cmp.Or(request.For, joinwire.DefaultTokenLife)).Truncate(time.Second).Add(time.Second).UTC()
	if request.For < 0 || expires.Unix() > math.MaxUint32 {
		return nil, answer.Errorf(api.ErrInvalid, "`for` must say how long the token lasts, such as 24h")
	}
	authority, err := c.serverAuthority(ctx)
	if err != nil {
		return nil, err
	}

	var secret [joinwire.SecretBytes]byte
	rand.Read(secret[:])
	token := joinwire.NewToken(secret, authority)

	row := token.Row(expires)
	row.Note = yang.Optional(yang.ColumnFor[*yang.TopologyJoinToken]("note").Fit(request.Note))
	if err := c.write(ctx, mib.Overwrite.Op(row)); err != nil {
		return nil, err
	}
	return &api.NewToken{ID: row.GetId(), Token: token.Text(), Expires: expires, Server: c.address}, nil
}

// serverAuthority returns the authority by which a node will know the server. It calls as a
// node would, so it also finds out a server that lets none join.
func (c *Client) serverAuthority(ctx context.Context) (*x509.Certificate, error) {
	own, err := pki.ReadCertificates(c.caFile)
	if err != nil {
		return nil, answer.Errorf(api.ErrInvalid, "a token names the collector's authority, so `ca` must be given (%v)", err)
	}

	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	call, err := joinwire.Dialer{Trusts: joinwire.Among(own), ServerName: c.serverName}.Dial(ctx, c.address)
	if err != nil {
		return nil, answer.Errorf(api.ErrUnreachable, "%v", err)
	}
	defer call.Close()
	return call.Anchor, nil
}

// RevokeTokens revokes tokens, all or none. To revoke one again is no error.
func (c *Client) RevokeTokens(ctx context.Context, request api.TokenRevoke) (*api.TokenOutcome, error) {
	list, err := Ask(ctx, c, api.TokenList{})
	if err != nil {
		return nil, err
	}

	var ops []mib.Op
	ids := []string{}
	for _, given := range request.Tokens {
		id := strings.ToLower(strings.TrimSpace(given))
		if token, err := joinwire.ParseToken(given); err == nil {
			id = token.Row(time.Time{}).GetId()
		}
		if !slices.ContainsFunc(list.Tokens, func(t api.Token) bool { return t.ID == id }) {
			return nil, answer.Errorf(api.ErrNotFound, "nothing is revoked, since no token has the ID %.12q; 'rackvane token list' shows them", id)
		}
		ops, ids = append(ops, mib.Merge.Op(&yang.TopologyJoinToken{Id: &id, Revoked: new(true)})), append(ids, id)
	}

	if err := c.write(ctx, ops...); err != nil {
		return nil, err
	}
	return &api.TokenOutcome{Summary: "Revoked: " + strings.Join(ids, ", "), IDs: ids}, nil
}
