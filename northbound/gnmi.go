package northbound

// GNMIConfig holds the settings of the GNMI server.
type GNMIConfig struct {
	Listen string `mapstructure:"listen"`
}

func openGNMI(Config, shared) (service, error) { return nil, nil }
