// Package cli tests the command line through the built binary: as transcripts
// in testdata, at a pseudo-terminal, and as an editor that runs "acpmux acp".
package cli
