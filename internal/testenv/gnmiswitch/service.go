package gnmiswitch

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	gpb "github.com/openconfig/gnmi/proto/gnmi"
	"github.com/openconfig/ygot/ygot"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
)

// service has neither Get nor Set.
type service struct {
	gpb.UnimplementedGNMIServer
	*Switch
}

func (s service) Set(context.Context, *gpb.SetRequest) (*gpb.SetResponse, error) {
	return nil, status.Error(codes.Unimplemented, "no Set")
}

func (s service) Capabilities(ctx context.Context, _ *gpb.CapabilityRequest) (*gpb.CapabilityResponse, error) {
	return &gpb.CapabilityResponse{SupportedModels: []*gpb.ModelData{{Name: "openconfig-lldp"}}, SupportedEncodings: s.Offered}, s.checkLogin(ctx)
}

func (s service) checkLogin(ctx context.Context) error {
	header, _ := metadata.FromIncomingContext(ctx)
	given, wanted := slices.Concat(header["username"], header["password"]), []string{Username, Password}
	if s.BasicLogin {
		given, wanted = header["authorization"], []string{"Basic " + base64.StdEncoding.EncodeToString([]byte(Username+":"+Password))}
	}
	if !slices.Equal(given, wanted) {
		return status.Error(codes.Unauthenticated, "authentication failed")
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	s.logins++
	return nil
}

func (s service) Subscribe(stream gpb.GNMI_SubscribeServer) error {
	request, err := stream.Recv()
	if err != nil {
		return err
	}
	list := request.GetSubscribe()
	s.mu.Lock()
	s.requests = append(s.requests, list)
	s.mu.Unlock()

	if err := cmp.Or(s.checkLogin(stream.Context()), s.refusal(list)); err != nil {
		return err
	}
	if !slices.Contains(s.Working, list.GetEncoding()) {
		<-stream.Context().Done()
		return nil
	}
	return s.serve(stream, list)
}

func (s service) refusal(list *gpb.SubscriptionList) error {
	if !slices.Contains(slices.Concat(s.Offered, s.Working), list.GetEncoding()) {
		return status.Error(codes.Unimplemented, "unsupported encoding")
	}

	for _, wanted := range list.GetSubscription() {
		switch interval := time.Duration(wanted.GetSampleInterval()); {
		case !slices.Contains(s.Origins, list.GetPrefix().GetOrigin()+wanted.GetPath().GetOrigin()):
			return status.Error(codes.Unimplemented, "unsupported origin")
		case wanted.GetMode() == gpb.SubscriptionMode_ON_CHANGE && s.NoOnChange:
			return status.Error(codes.Unknown, "ON_CHANGE is not supported")
		case interval > 0 && interval < s.MinInterval:
			return status.Error(codes.Unknown, "the sample interval is below the minimum")
		}
	}
	return nil
}

func (s service) serve(stream gpb.GNMI_SubscribeServer, list *gpb.SubscriptionList) error {
	first := list.GetSubscription()[0]
	onChange := first.GetMode() == gpb.SubscriptionMode_ON_CHANGE
	interval := cmp.Or(time.Duration(first.GetSampleInterval()), s.MinInterval, time.Second)

	var sent map[string]any
	for {
		leaves, changed := s.selected(list, onChange)
		if n := notification(list, sent, leaves, onChange); len(n.Update)+len(n.Delete) > 0 {
			if err := stream.Send(&gpb.SubscribeResponse{Response: &gpb.SubscribeResponse_Update{Update: n}}); err != nil {
				return err
			}
		}
		if sent == nil {
			if err := stream.Send(&gpb.SubscribeResponse{Response: &gpb.SubscribeResponse_SyncResponse{SyncResponse: true}}); err != nil {
				return err
			}
		}
		sent = leaves

		var due <-chan time.Time
		if !onChange {
			changed, due = nil, time.After(interval)
		}
		select {
		case <-stream.Context().Done():
			return nil
		case <-changed:
		case <-due:
		}
	}
}

var keys = regexp.MustCompile(`\[[^]]*\]`)

// selected returns the leaves that a subscription asks for, and what tells of the next change.
func (s service) selected(list *gpb.SubscriptionList, onChange bool) (map[string]any, <-chan struct{}) {
	s.mu.Lock()
	defer s.mu.Unlock()

	leaves := map[string]any{}
	for _, wanted := range list.GetSubscription() {
		under, _ := ygot.PathToString(wanted.GetPath())
		for path, value := range s.leaves {
			if strings.HasPrefix(keys.ReplaceAllString(path, "")+"/", under+"/") && !slices.Contains(s.Barren, under) &&
				(!onChange || !containsAny(path, s.LacksOnChange)) {
				leaves[path] = value
			}
		}
	}
	return leaves, s.changed
}

// notification is a whole sample, which deletes nothing, or what has changed.
func notification(list *gpb.SubscriptionList, sent, leaves map[string]any, onChange bool) *gpb.Notification {
	n := &gpb.Notification{Timestamp: time.Now().UnixNano()}
	for _, spelled := range slices.Sorted(maps.Keys(leaves)) {
		if !onChange || sent[spelled] != leaves[spelled] {
			path, _ := ygot.StringToStructuredPath(spelled)
			n.Update = append(n.Update, &gpb.Update{Path: path, Val: encode(leaves[spelled], list.GetEncoding())})
		}
	}

	for spelled := range sent {
		if entry, _, isNeighbor := strings.Cut(spelled, "/neighbor["); onChange && isNeighbor && leaves[spelled] == nil {
			path, _ := ygot.StringToStructuredPath(entry + "/neighbor[id=1]")
			n.Delete = append(n.Delete, path)
		}
	}
	return n
}

func encode(value any, encoding gpb.Encoding) *gpb.TypedValue {
	number, isNumber := value.(int)
	switch {
	case encoding == gpb.Encoding_JSON:
		encoded, _ := json.Marshal(value)
		return &gpb.TypedValue{Value: &gpb.TypedValue_JsonVal{JsonVal: encoded}}
	case encoding == gpb.Encoding_JSON_IETF:
		if isNumber { // RFC 7951 quotes those of 64 bits.
			value = strconv.Itoa(number)
		}
		encoded, _ := json.Marshal(value)
		return &gpb.TypedValue{Value: &gpb.TypedValue_JsonIetfVal{JsonIetfVal: encoded}}
	case isNumber:
		return &gpb.TypedValue{Value: &gpb.TypedValue_UintVal{UintVal: uint64(number)}}
	}
	return &gpb.TypedValue{Value: &gpb.TypedValue_StringVal{StringVal: value.(string)}}
}
