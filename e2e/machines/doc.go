// Package machines tests links between daemons, through the built binary.
package machines
