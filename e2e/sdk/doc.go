// Package sdk tests "acpmux acp" with a client written on the official ACP
// TypeScript SDK. Run scripts/install-sdk.sh, then "go test -tags agents".
package sdk
