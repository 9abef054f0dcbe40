// Package cloud tests acpmux-cloud through its built binary, with daemons on this machine in the place of VMs.
package cloud
