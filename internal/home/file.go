package home

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"

	"github.com/acpmux/acpmux/internal/jsonrpc"
	"github.com/acpmux/acpmux/protocol"
)

// Load reads a JSON file that Save wrote. A missing one leaves into as it is.
func Load(path string, into any) error {
	data, err := os.ReadFile(path)
	if err == nil {
		err = jsonrpc.Unmarshal(data, into)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return protocol.Errorf(protocol.ReasonStorage, "%s cannot be read (%v); restore or remove it, and run `acpmux daemon restart`", path, err)
	}
	return nil
}

// Save stores a value as JSON, as Write does.
func Save(path string, value any) error { return Write(path, append(jsonrpc.Marshal(value), '\n')) }

// Write replaces a private file all at once, and returns when that would outlast a power cut.
func Write(path string, data []byte) error {
	dir := filepath.Dir(path)
	err := os.MkdirAll(dir, 0o700)
	if err == nil {
		_ = os.Chmod(path, 0o600) // the new file takes the mode of an old one
		err = renameio.WriteFile(path, data, 0o600, renameio.WithTempDir(dir))
	}
	var folder *os.File
	if err == nil {
		folder, err = os.Open(dir)
	}
	if err == nil {
		err = errors.Join(folder.Sync(), folder.Close())
	}
	if err != nil {
		return protocol.Errorf(protocol.ReasonStorage, "store %s: %v; free some room and try again", path, err)
	}
	return nil
}
