// Package image builds the guest: a Debian root, which is slow to make and is
// cached, and a read-only disk with the init, acpmux and the harnesses.
//
// Files are named for their content and never changed, since VMs keep using them.
package image

import (
	"fmt"
	"path/filepath"

	"github.com/acpmux/acpmux/internal/home"
)

// Image holds the paths of a guest's parts.
type Image struct {
	Kernel string `json:"kernel"`
	Initrd string `json:"initrd"`
	Root   string `json:"root"`  // raw ext4
	Tools  string `json:"tools"` // raw ext4, which the guest mounts at /opt/acpmux
}

// Manifest is the file in an image's folder that holds its Image.
const Manifest = "image.json"

// Load returns the image that was last built in a folder.
func Load(dir string) (img Image, err error) {
	if err := home.Load(filepath.Join(dir, Manifest), &img); err != nil || img.Root == "" {
		return img, fmt.Errorf("%s holds no guest image; run `acpmux-cloud image` on the server", dir)
	}
	return img, nil
}
