package northbound

// SNMPConfig holds the settings of the SNMP server.
type SNMPConfig struct {
	Listen string `mapstructure:"listen"`
}

func openSNMP(Config, shared) (service, error) { return nil, nil }
