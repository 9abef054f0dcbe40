// Package vm tests the Cloud with real QEMU guests. Run it with "make test-vm".
package vm
