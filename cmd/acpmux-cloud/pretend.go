//go:build cloudtest

package main

import (
	"os"

	"github.com/acpmux/acpmux/internal/cloud/backend"
	"github.com/acpmux/acpmux/internal/cloud/backend/pretend"
)

func init() {
	backends["pretend"] = func(d *data, _ guestFlags) (backend.Backend, error) {
		return pretend.Backend{Dir: d.path("vms"), Path: os.Getenv("PATH")}, os.MkdirAll(d.path("vms"), 0o700)
	}
}
