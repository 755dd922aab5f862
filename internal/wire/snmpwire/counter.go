package snmpwire

// A Counter is one of an engine's standard statistics. As an error, it is the
// reason why a message was refused.
type Counter int

// The counters of RFC 3418, 3412, 3413 and 3414, under their names there.
const (
	InPkts Counter = iota
	InBadVersions
	InBadCommunityNames
	InBadCommunityUses
	InASNParseErrs
	SilentDrops
	ProxyDrops
	UnknownSecurityModels
	InvalidMsgs
	UnknownPDUHandlers
	UnknownContexts
	UnsupportedSecLevels
	NotInTimeWindows
	UnknownUserNames
	UnknownEngineIDs
	WrongDigests
	DecryptionErrors
	NumCounters
)

var (
	snmpGroup = OID{1, 3, 6, 1, 2, 1, 11}
	mpdStats  = OID{1, 3, 6, 1, 6, 3, 11, 2, 1}
	usmStats  = OID{1, 3, 6, 1, 6, 3, 15, 1, 1}
)

var counters = [NumCounters]struct {
	oid     OID
	meaning string
}{
	InPkts:                {snmpGroup.Child(1), "message received"},
	InBadVersions:         {snmpGroup.Child(3), "unsupported SNMP version"},
	InBadCommunityNames:   {snmpGroup.Child(4), "unknown community"},
	InBadCommunityUses:    {snmpGroup.Child(5), "operation not allowed"},
	InASNParseErrs:        {snmpGroup.Child(6), "malformed message"},
	SilentDrops:           {snmpGroup.Child(31), "no reply fits"},
	ProxyDrops:            {snmpGroup.Child(32), "proxy failed"},
	UnknownSecurityModels: {mpdStats.Child(1), "unknown security model"},
	InvalidMsgs:           {mpdStats.Child(2), "inconsistent header"},
	UnknownPDUHandlers:    {mpdStats.Child(3), "unexpected kind of message"},
	UnknownContexts:       {OID{1, 3, 6, 1, 6, 3, 12, 1, 5}, "unknown context"},
	UnsupportedSecLevels:  {usmStats.Child(1), "not the user's security level"},
	NotInTimeWindows:      {usmStats.Child(2), "outside the time window"},
	UnknownUserNames:      {usmStats.Child(3), "unknown user"},
	UnknownEngineIDs:      {usmStats.Child(4), "unknown engine ID"},
	WrongDigests:          {usmStats.Child(5), "wrong auth protocol or auth-password"},
	DecryptionErrors:      {usmStats.Child(6), "wrong priv protocol or priv-password"},
}

// OID returns the name of the counter's object, without the instance.
func (c Counter) OID() OID { return counters[c].oid }

func (c Counter) Error() string { return counters[c].meaning }
