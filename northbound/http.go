package northbound

// HTTPConfig holds the settings of the HTTP server.
type HTTPConfig struct {
	Listen string `mapstructure:"listen"`
}

func openHTTP(Config, shared) (service, error) { return nil, nil }
