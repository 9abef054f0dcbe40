// Package ssh tests hosts through a real sshd on loopback and a second user.
// Run it as root, with `make test-ssh`.
package ssh
