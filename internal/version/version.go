// Package version says which build of acpmux this is.
package version

import "golang.org/x/mod/semver"

// Version is replaced at link time in a release.
var Version = "0.1.0-dev"

// Older reports whether one version came before another.
func Older(one, other string) bool { return semver.Compare("v"+one, "v"+other) < 0 }
