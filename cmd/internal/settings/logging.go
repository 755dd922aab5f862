package settings

import (
	"cmp"
	"fmt"
	"io"
	"log/slog"
	"strings"
)

// Logging is the settings of a command that runs until it is stopped.
type Logging struct {
	Log struct {
		Level  string `mapstructure:"level"`
		Format string `mapstructure:"format"`
	} `mapstructure:"log"`
}

// Logger returns one of the level and format that are set.
func (l Logging) Logger(to io.Writer) (*slog.Logger, error) {
	var level slog.Level
	if level.UnmarshalText([]byte(cmp.Or(l.Log.Level, "info"))) != nil {
		return nil, fmt.Errorf("log.level %q is unknown; use debug, info, warn or error", l.Log.Level)
	}

	options := &slog.HandlerOptions{Level: level}
	switch strings.ToLower(l.Log.Format) {
	case "", "text":
		return slog.New(slog.NewTextHandler(to, options)), nil
	case "json":
		return slog.New(slog.NewJSONHandler(to, options)), nil
	}
	return nil, fmt.Errorf("log.format %q is unknown; use text or json", l.Log.Format)
}
