package api

import (
	"context"
	"errors"
	"net/http"
	"strings"
)

// Me returns the signed-in account.
func (c *Client) Me(ctx context.Context) (Account, error) {
	return call[Account](ctx, c, http.MethodGet, nil, "me")
}

// Accounts lists accounts, for an admin.
func (c *Client) Accounts(ctx context.Context) ([]Account, error) {
	return call[[]Account](ctx, c, http.MethodGet, nil, "accounts")
}

// CreateAccount makes an account, which has no token yet.
func (c *Client) CreateAccount(ctx context.Context, a NewAccount) (Account, error) {
	return call[Account](ctx, c, http.MethodPost, a, "accounts")
}

// SetQuota changes how many VMs an account may have.
func (c *Client) SetQuota(ctx context.Context, account string, maxVMs int) (Account, error) {
	return call[Account](ctx, c, http.MethodPatch, Quota{maxVMs}, "accounts", account)
}

// RemoveAccount removes an account. Its personal VMs stay, with no owner.
func (c *Client) RemoveAccount(ctx context.Context, account string) error {
	return c.do(ctx, http.MethodDelete, nil, nil, "accounts", account)
}

// Tokens lists an account's tokens, without their secrets.
func (c *Client) Tokens(ctx context.Context, account string) ([]Token, error) {
	return call[[]Token](ctx, c, http.MethodGet, nil, "accounts", account, "tokens")
}

// CreateToken makes a token for the caller or, for an admin, anyone.
func (c *Client) CreateToken(ctx context.Context, account, name string) (Token, error) {
	return call[Token](ctx, c, http.MethodPost, Named{name}, "accounts", account, "tokens")
}

// RevokeToken revokes a token and cuts the links made with it.
func (c *Client) RevokeToken(ctx context.Context, account, id string) error {
	return c.do(ctx, http.MethodDelete, nil, nil, "accounts", account, "tokens", id)
}

// Teams lists the caller's teams.
func (c *Client) Teams(ctx context.Context) ([]Team, error) {
	return call[[]Team](ctx, c, http.MethodGet, nil, "teams")
}

// CreateTeam makes a team, with the caller as its admin.
func (c *Client) CreateTeam(ctx context.Context, name string) (Team, error) {
	return call[Team](ctx, c, http.MethodPost, Named{name}, "teams")
}

// RemoveTeam removes a team that has no VMs.
func (c *Client) RemoveTeam(ctx context.Context, team string) error {
	return c.do(ctx, http.MethodDelete, nil, nil, "teams", team)
}

// SetMember adds an account to a team, or changes its role.
func (c *Client) SetMember(ctx context.Context, team, account, role string) error {
	return c.do(ctx, http.MethodPut, Membership{role}, nil, "teams", team, "members", account)
}

// RemoveMember takes an account out of a team and cuts its links to the team's VMs.
func (c *Client) RemoveMember(ctx context.Context, team, account string) error {
	return c.do(ctx, http.MethodDelete, nil, nil, "teams", team, "members", account)
}

// VMs lists the VMs that the caller may use.
func (c *Client) VMs(ctx context.Context) ([]VM, error) {
	return call[[]VM](ctx, c, http.MethodGet, nil, "vm")
}

// VM describes one VM.
func (c *Client) VM(ctx context.Context, id string) (VM, error) {
	return call[VM](ctx, c, http.MethodGet, nil, "vm", id)
}

// CreateVM makes a VM, and returns once its daemon answers.
func (c *Client) CreateVM(ctx context.Context, vm NewVM) (VM, error) {
	return call[VM](ctx, c, http.MethodPost, vm, "vm")
}

// StartVM returns once a VM's daemon answers. It may be running already.
func (c *Client) StartVM(ctx context.Context, id string) (VM, error) {
	return call[VM](ctx, c, http.MethodPost, nil, "vm", id, "start")
}

// StopVM saves a VM's memory and stops it.
func (c *Client) StopVM(ctx context.Context, id string) (VM, error) {
	return call[VM](ctx, c, http.MethodPost, nil, "vm", id, "stop")
}

// RemoveVM removes a VM and its disk.
func (c *Client) RemoveVM(ctx context.Context, id string) error {
	return c.do(ctx, http.MethodDelete, nil, nil, "vm", id)
}

// Attach gets a route to a running VM. A vmKind that is neither a string nor null is an error.
func (c *Client) Attach(ctx context.Context, id string) (Endpoint, error) {
	e, err := call[Endpoint](ctx, c, http.MethodPost, nil, "vm", id, "attach-endpoint")
	if rest, ok := strings.CutPrefix(e.URL, "ws"); err == nil && (!ok || e.Token == "" || CheckURL("http"+rest) != nil) {
		return Endpoint{}, errors.New("the Cloud server gave no safe route to the VM; check its --url")
	}
	return e, err
}
