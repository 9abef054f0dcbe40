// Package sandbox tests the sandbox with real bubblewrap and real agents.
// Run it with `make test-sandbox`. As root, it runs again as an ordinary user.
package sandbox
