// Package helpers tests agents that work with agents: acpmux mcp, helpers' approvals and offers.
package helpers
