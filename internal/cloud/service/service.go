// Package service is the Cloud's HTTP face: the API, the gateway, health and metrics.
package service

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/acpmux/acpmux/internal/cloud/fleet"
	"github.com/acpmux/acpmux/internal/cloud/records"
	"github.com/acpmux/acpmux/internal/version"
)

// Service answers requests.
type Service struct {
	*fleet.Fleet
	URL       string // as clients reach it
	MaxVMs    int    // a new account's quota
	RouteLife time.Duration

	links  links
	roster sync.Mutex // held to change who is in a team, so that each keeps an admin
}

// Handler returns every route.
func (s *Service) Handler() http.Handler {
	mux := http.NewServeMux()
	config := huma.DefaultConfig("acpmux Cloud", version.Version)
	config.CreateHooks, config.DocsPath, config.SchemasPath = nil, "", "" // its page would load scripts from elsewhere
	config.Components.SecuritySchemes = map[string]*huma.SecurityScheme{"token": {Type: "http", Scheme: "bearer"}}
	config.Security = []map[string][]string{{"token": {}}}
	a := humago.New(mux, config)
	a.UseMiddleware(func(ctx huma.Context, next func(huma.Context)) { s.signIn(a, ctx, next) })
	s.accountRoutes(a)
	s.teamRoutes(a)
	s.vmRoutes(a)
	mux.HandleFunc("GET /gateway", s.gateway)
	mux.HandleFunc("GET /healthz", s.health)
	return s.measure(mux)
}

func bearer(header string) string {
	if scheme, token, _ := strings.Cut(header, " "); strings.EqualFold(scheme, "Bearer") {
		return token
	}
	return ""
}

type callerKey struct{}

// signIn runs before a request's body is read.
func (s *Service) signIn(a huma.API, ctx huma.Context, next func(huma.Context)) {
	ctx.SetHeader("Cache-Control", "no-store")
	if c, err := s.DB.SignIn(ctx.Context(), bearer(ctx.Header("Authorization"))); err == nil {
		next(huma.WithValue(ctx, callerKey{}, c))
	} else if errors.Is(err, records.ErrNotFound) {
		ctx.SetHeader("WWW-Authenticate", "Bearer")
		_ = huma.WriteErr(a, ctx, http.StatusUnauthorized, "the token is missing, wrong or revoked; get another and run `acpmux cloud login`")
	} else {
		problem := explain(err)
		_ = huma.WriteErr(a, ctx, problem.GetStatus(), problem.Error())
	}
}

type (
	nothing      struct{}
	reply[T any] struct{ Body T }
)

func register[I, O any](a huma.API, route, id, summary string, handle func(context.Context, records.Caller, *I) (*O, error)) {
	method, path, _ := strings.Cut(route, " ")
	operation := huma.Operation{OperationID: id, Method: method, Path: path, Summary: summary, MaxBodyBytes: 16 << 10}
	huma.Register(a, operation, func(ctx context.Context, in *I) (*O, error) {
		out, err := handle(ctx, ctx.Value(callerKey{}).(records.Caller), in)
		if err != nil {
			return nil, explain(err)
		}
		return out, nil
	})
}

// answer adds an operation that has a result.
func answer[I, R any](a huma.API, route, id, summary string, handle func(context.Context, records.Caller, *I) (R, error)) {
	register(a, route, id, summary, func(ctx context.Context, c records.Caller, in *I) (*reply[R], error) {
		result, err := handle(ctx, c, in)
		return &reply[R]{result}, err
	})
}

// withdraw adds an operation that may take access away. The links that lost it are cut before the reply.
func withdraw[I any](s *Service, a huma.API, route, id, summary string, handle func(context.Context, records.Caller, *I) error) {
	register(a, route, id, summary, func(ctx context.Context, c records.Caller, in *I) (*nothing, error) {
		err := handle(ctx, c, in)
		if err == nil {
			s.Recheck(context.WithoutCancel(ctx))
		}
		return nil, err
	})
}

// explain gives an error its status. What is not meant for the caller goes to the log.
func explain(err error) huma.StatusError {
	if known, ok := errors.AsType[huma.StatusError](err); ok {
		return known
	} else if failure, ok := errors.AsType[fleet.Failure](err); ok {
		slog.Error("back end", "error", err)
		return huma.Error502BadGateway(failure.Error())
	}
	switch {
	case errors.Is(err, fleet.ErrQuota):
		return huma.Error403Forbidden(err.Error())
	case errors.Is(err, fleet.ErrFull):
		return huma.Error503ServiceUnavailable(err.Error())
	case errors.Is(err, records.ErrNotFound):
		return huma.Error404NotFound("it has just been removed")
	}
	slog.Error("request", "error", err)
	return huma.Error500InternalServerError("the server failed; its log says why")
}
