//go:build !linux

package capacity

import "errors"

type kernelLog struct{ path string }

func (*kernelLog) read(func(line string)) error { return errors.ErrUnsupported }
