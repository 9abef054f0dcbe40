// Package trust tests who may do what, through the built binary.
package trust
