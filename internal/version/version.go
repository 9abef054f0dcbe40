// Package version says which build of acpmux this is.
package version

// Version is replaced at link time in a release.
var Version = "0.1.0-dev"
