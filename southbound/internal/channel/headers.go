package channel

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"io"
	"net/url"
	"strconv"
	"strings"
	"time"

	"golang.org/x/net/http2"
	"golang.org/x/net/http2/hpack"
	spb "google.golang.org/genproto/googleapis/rpc/status"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
)

// The headers and their meanings are those of gRPC's PROTOCOL-HTTP2.md and
// http-grpc-status-mapping.md.

const contentType = "application/grpc"

var errNoStatus = status.Error(codes.Internal, "the call ended without a status")

// headers returns a call's block of headers, which refers to no earlier one.
func (cfg *Config) headers(ctx context.Context, method string) ([]byte, error) {
	fields := []hpack.HeaderField{
		{Name: ":method", Value: "POST"},
		{Name: ":scheme", Value: cfg.Scheme},
		{Name: ":path", Value: method},
		{Name: ":authority", Value: cfg.Authority},
		{Name: "te", Value: "trailers"},
		{Name: "content-type", Value: contentType},
	}
	if deadline, ok := ctx.Deadline(); ok {
		fields = append(fields, hpack.HeaderField{Name: "grpc-timeout", Value: spellTimeout(time.Until(deadline))})
	}

	var block bytes.Buffer
	encoder := hpack.NewEncoder(&block)
	encoder.SetMaxDynamicTableSize(0)
	for _, field := range append(fields, cfg.Metadata...) {
		_ = encoder.WriteField(field) // A bytes.Buffer takes everything.
	}

	if block.Len() > maxFrameBytes {
		return nil, status.Errorf(codes.Internal, "the call's headers have %d bytes, and the limit is %d", block.Len(), maxFrameBytes)
	}
	return block.Bytes(), nil
}

// spellTimeout rounds up, so that the server does not give up first.
func spellTimeout(left time.Duration) string {
	const mostUnits = 99_999_999
	if milliseconds := max(left.Milliseconds(), 0); milliseconds < mostUnits {
		return fmt.Sprint(milliseconds+1, "m")
	}
	return fmt.Sprint(int64(left.Hours())+1, "H")
}

func header(f *http2.MetaHeadersFrame, name string) string {
	for _, field := range f.Fields {
		if field.Name == name {
			return field.Value
		}
	}
	return ""
}

func isInterim(f *http2.MetaHeadersFrame) bool {
	return strings.HasPrefix(header(f, ":status"), "1") && !f.StreamEnded()
}

// isGRPC reports whether a call's first headers come from a gRPC server, and not a web server or a proxy.
func isGRPC(f *http2.MetaHeadersFrame) bool {
	return header(f, "grpc-status") != "" || strings.HasPrefix(header(f, "content-type"), contentType)
}

var httpCodes = map[string]codes.Code{
	"400": codes.Internal, "401": codes.Unauthenticated, "403": codes.PermissionDenied, "404": codes.Unimplemented,
	"429": codes.Unavailable, "502": codes.Unavailable, "503": codes.Unavailable, "504": codes.Unavailable,
}

func httpStatus(f *http2.MetaHeadersFrame) error {
	code := header(f, ":status")
	return status.Errorf(cmp.Or(httpCodes[code], codes.Unknown), "it answers with HTTP status %.8s and %.64q, which is not gRPC", code, header(f, "content-type"))
}

// trailerStatus returns io.EOF for success.
func trailerStatus(f *http2.MetaHeadersFrame) error {
	number, err := strconv.ParseUint(header(f, "grpc-status"), 10, 31)
	code := codes.Code(number)
	switch {
	case err != nil:
		return errNoStatus
	case code == codes.OK:
		return io.EOF
	}

	detailed := new(spb.Status)
	encoded, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(header(f, "grpc-status-details-bin"), "="))
	if err == nil && proto.Unmarshal(encoded, detailed) == nil && codes.Code(detailed.GetCode()) == code {
		return status.ErrorProto(detailed)
	}

	message := header(f, "grpc-message")
	if unescaped, err := url.PathUnescape(message); err == nil {
		message = unescaped
	}
	return status.Error(code, message)
}

var resetCodes = map[http2.ErrCode]codes.Code{
	http2.ErrCodeRefusedStream:      codes.Unavailable,
	http2.ErrCodeCancel:             codes.Canceled,
	http2.ErrCodeEnhanceYourCalm:    codes.ResourceExhausted,
	http2.ErrCodeInadequateSecurity: codes.PermissionDenied,
}

func resetStatus(code http2.ErrCode) error {
	return status.Errorf(cmp.Or(resetCodes[code], codes.Internal), "the server reset the call with %v", code)
}
