package service

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httputil"
	"net/url"

	"github.com/danielgtaylor/huma/v2"

	"github.com/acpmux/acpmux/internal/cloud/backend"
	"github.com/acpmux/acpmux/internal/jsonrpc"
	"github.com/acpmux/acpmux/protocol"
)

// refuse answers in the shape that a daemon's listener does, which is what a link reads.
func refuse(w http.ResponseWriter, err error) {
	problem := explain(err)
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(problem.GetStatus())
	_, _ = w.Write(jsonrpc.Marshal(map[string]any{"error": map[string]string{"message": problem.Error()}}))
}

// gateway joins a WebSocket to a guest's daemon. It adds the guest's peer token, which
// no account ever holds, and on a team's VM the account that the route was signed for.
func (s *Service) gateway(w http.ResponseWriter, r *http.Request) {
	route, err := s.unseal(bearer(r.Header.Get("Authorization")))
	if err != nil {
		refuse(w, err)
		return
	}
	ctx, cut := context.WithCancel(r.Context())
	defer cut()
	// It is listed before it is checked, so that no withdrawal falls between.
	remove, ok := s.links.add(&link{route, cut})
	if !ok {
		refuse(w, huma.Error429TooManyRequests(fmt.Sprintf("an account may have %d links open; close one", maxLinks)))
		return
	}
	defer remove()
	vm, err := s.follow(r.Context(), route)
	if err != nil {
		refuse(w, err)
		return
	}
	(&httputil.ReverseProxy{
		Transport: backend.Transport(s.Backend),
		Rewrite: func(p *httputil.ProxyRequest) {
			header := http.Header{"Authorization": {"Bearer " + s.PeerToken(vm.ID)}, "Via": {"1.1 acpmux-cloud"}}
			for _, name := range []string{"Connection", "Upgrade", "Sec-Websocket-Key", "Sec-Websocket-Version", protocol.FramingHeader} {
				if value := p.Out.Header.Get(name); value != "" {
					header.Set(name, value)
				}
			}
			if vm.Team != "" {
				header.Set(protocol.AccountHeader, route.account)
			}
			p.Out.URL, p.Out.Host, p.Out.Header = &url.URL{Scheme: "http", Host: vm.ID, Path: "/"}, backend.GuestAddr, header
		},
		// A guest may not serve pages under this server's name.
		ModifyResponse: func(response *http.Response) error {
			if response.StatusCode != http.StatusSwitchingProtocols {
				return errors.New("it refused the WebSocket with " + http.StatusText(response.StatusCode))
			}
			return nil
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			refuse(w, huma.Error502BadGateway("the VM's daemon did not answer: "+err.Error()))
		},
	}).ServeHTTP(w, r.WithContext(ctx))
}
