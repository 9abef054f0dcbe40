// Package e2e tests the built acpmux against the scripted agent. It needs nothing but Go.
//
// Tests named TestCase… each replay a fault that users have met in other
// multiplexers. The build tag "root" adds those that must mount a volume.
package e2e
