package northbound

// NETCONFConfig holds the settings of the NETCONF server.
type NETCONFConfig struct {
	Listen string `mapstructure:"listen"`
}

func openNETCONF(Config, shared) (service, error) { return nil, nil }
