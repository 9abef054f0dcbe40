package service

import (
	"context"
	"fmt"
	"math"
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/acpmux/acpmux/internal/cloud/api"
)

func (s *Service) health(w http.ResponseWriter, r *http.Request) {
	if _, err := s.DB.Count(r.Context(), api.Creating); err != nil {
		http.Error(w, "the database cannot be read", http.StatusServiceUnavailable)
		return
	}
	fmt.Fprintln(w, "ok")
}

// measure adds /metrics, which holds totals only and names no account or VM.
func (s *Service) measure(mux *http.ServeMux) http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	metrics := promauto.With(registry)
	for _, state := range []api.State{api.Creating, api.Starting, api.Running, api.Stopping, api.Stopped, api.Removing, api.Lost} {
		opts := prometheus.GaugeOpts{Name: "acpmux_cloud_vms", Help: "VMs on record.", ConstLabels: prometheus.Labels{"state": string(state)}}
		metrics.NewGaugeFunc(opts, func() float64 {
			if n, err := s.DB.Count(context.Background(), state); err == nil {
				return float64(n)
			}
			return math.NaN()
		})
	}
	metrics.NewGaugeFunc(prometheus.GaugeOpts{Name: "acpmux_cloud_links", Help: "Links open through the gateway."},
		func() float64 { return float64(len(s.links.all())) })
	requests := metrics.NewHistogramVec(prometheus.HistogramOpts{
		Name: "acpmux_cloud_request_seconds", Help: "Time to answer a request.", Buckets: prometheus.ExponentialBuckets(0.001, 4, 10),
	}, []string{"route", "code"})
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, pattern := mux.Handler(r)
		promhttp.InstrumentHandlerDuration(requests.MustCurryWith(prometheus.Labels{"route": pattern}), mux).ServeHTTP(w, r)
	})
}
