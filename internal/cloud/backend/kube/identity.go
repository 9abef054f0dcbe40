package kube

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"time"

	"github.com/acpmux/acpmux/internal/cloud/backend"
)

// Where a pod finds its Identity, and the port that it listens on.
const (
	IdentityDir  = "/identity"
	IdentityFile = "identity.json"
	port         = "47811"
)

// Identity is what a VM's secret holds. The server and the pod both show its
// certificate, so the peer token never crosses the cluster's network in the
// clear, and no other pod reaches the guest.
type Identity struct {
	Spec        backend.Spec `json:"spec"`
	Certificate []byte       `json:"certificate"`
	Seed        []byte       `json:"seed"`
}

func newIdentity(spec backend.Spec) (Identity, error) {
	public, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		return Identity{}, err
	}
	template := &x509.Certificate{DNSNames: []string{spec.ID}, NotBefore: time.Unix(0, 0), NotAfter: time.Now().AddDate(100, 0, 0)}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	return Identity{spec, certificate, private.Seed()}, err
}

func (i Identity) tls() (*tls.Config, error) {
	certificate, err := x509.ParseCertificate(i.Certificate)
	if err != nil || len(i.Seed) != ed25519.SeedSize {
		return nil, errors.New("the VM's secret is damaged; restore it, or remove the VM")
	}
	only := x509.NewCertPool()
	only.AddCert(certificate)
	return &tls.Config{
		Certificates: []tls.Certificate{{Certificate: [][]byte{i.Certificate}, PrivateKey: ed25519.NewKeyFromSeed(i.Seed)}},
		ServerName:   i.Spec.ID, RootCAs: only, ClientCAs: only, ClientAuth: tls.RequireAndVerifyClientCert, MinVersion: tls.VersionTLS13,
	}, nil
}

func (i Identity) dial(ctx context.Context, podIP string) (net.Conn, error) {
	config, err := i.tls()
	if err != nil {
		return nil, err
	}
	return (&tls.Dialer{Config: config, NetDialer: &net.Dialer{Timeout: 10 * time.Second}}).DialContext(ctx, "tcp", net.JoinHostPort(podIP, port))
}
