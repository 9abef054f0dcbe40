package client_test

import (
	"context"
	"errors"
	"log"
	"os"
	"path/filepath"
	"testing"

	"github.com/acpmux/acpmux/client"
	"github.com/acpmux/acpmux/e2e/rig"
	"github.com/acpmux/acpmux/protocol"
)

// TestMain gives the example a built acpmux and a throwaway home.
func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "client")
	if err == nil {
		_, err = rig.Build(dir)
	}
	if err != nil {
		log.Fatal(errors.Join(err, os.RemoveAll(dir)))
	}
	os.Clearenv()
	if err := errors.Join(os.Setenv("PATH", dir), os.Setenv(protocol.EnvHome, filepath.Join(dir, "home"))); err != nil {
		log.Fatal(err)
	}
	m.Run()
	ctx := context.Background()
	if c, absent := client.Connect(ctx, client.Options{NoStart: true}); absent == nil {
		err = c.Shutdown(ctx, protocol.ShutdownParams{})
	}
	if err := errors.Join(err, os.RemoveAll(dir)); err != nil {
		log.Fatal(err)
	}
}
