package sandbox

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// canary is what must be impossible in a sandbox.
type canary struct {
	Hidden     []string `json:"hidden"`
	ReadOnly   []string `json:"readOnly"`
	Namespaces []string `json:"namespaces,omitzero"` // the daemon's
}

func (c canary) try() error {
	for _, path := range c.Hidden {
		if file, err := os.Open(path); err == nil {
			_ = file.Close()
			return fmt.Errorf("%s can be read", path)
		}
	}
	for _, path := range c.ReadOnly {
		if unix.Access(path, unix.W_OK) == nil {
			return fmt.Errorf("%s can be written", path)
		}
	}
	return c.trySystem()
}
