package capacity

import (
	"errors"
	"os"
	"strings"
	"syscall"
)

// A kernelLog follows /dev/kmsg from the oldest message that the kernel still holds.
type kernelLog struct {
	path       string
	file       *os.File
	unfinished string
}

// read passes on the lines that are new, and waits for no more.
func (k *kernelLog) read(take func(line string)) (err error) {
	if k.file == nil {
		if k.file, err = os.OpenFile(k.path, os.O_RDONLY|syscall.O_NONBLOCK, 0); err != nil {
			return err
		}
	}

	buffer := make([]byte, 8192) // The kernel refuses one that a message does not fit.
	for {
		n, err := syscall.Read(int(k.file.Fd()), buffer)
		switch {
		case errors.Is(err, syscall.EPIPE), errors.Is(err, syscall.EINTR): // EPIPE: some were overwritten unread.
			continue
		case errors.Is(err, syscall.EAGAIN), n == 0:
			return nil
		case err != nil:
			return err
		}

		lines := strings.Split(k.unfinished+string(buffer[:n]), "\n")
		for _, line := range lines[:len(lines)-1] {
			take(line)
		}
		k.unfinished = lines[len(lines)-1]
	}
}
