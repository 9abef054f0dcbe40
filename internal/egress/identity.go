package egress

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"os"
	"time"
)

// Identity is the certificate with which the proxy stands in for a sandbox's model endpoints.
type Identity struct {
	Certificate []byte `json:"certificate,omitzero"`
	Key         []byte `json:"key,omitzero"`
}

// NewIdentity returns an Identity for the endpoints that need one, and the
// authority for the sandbox to trust, or nil if none does. The authority's key
// is thrown away, so it vouches for nothing else.
func NewIdentity(endpoints []Endpoint) (id Identity, authority []byte, err error) {
	from, until := time.Now().Add(-time.Hour), time.Now().AddDate(1, 0, 0)
	root := &x509.Certificate{
		Subject: pkix.Name{CommonName: "acpmux sandbox authority"}, NotBefore: from, NotAfter: until,
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}
	leaf := &x509.Certificate{
		Subject: pkix.Name{CommonName: "acpmux sandbox"}, NotBefore: from, NotAfter: until,
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	for _, e := range endpoints {
		switch u, t, err := e.Parse(); {
		case err != nil:
			return id, nil, err
		case u.Scheme != "https" || e.Placeholder == "":
		case net.ParseIP(t.Host) != nil:
			leaf.IPAddresses = append(leaf.IPAddresses, net.ParseIP(t.Host))
		default:
			leaf.DNSNames = append(leaf.DNSNames, t.Host)
		}
	}
	if len(leaf.DNSNames)+len(leaf.IPAddresses) == 0 {
		return id, nil, nil
	}
	var keys [2]*ecdsa.PrivateKey
	for i := range keys {
		if keys[i], err = ecdsa.GenerateKey(elliptic.P256(), rand.Reader); err != nil {
			return id, nil, err
		}
	}
	if authority, err = x509.CreateCertificate(rand.Reader, root, root, keys[0].Public(), keys[0]); err != nil {
		return id, nil, err
	} else if root, err = x509.ParseCertificate(authority); err != nil { // for the key id that it was given
		return id, nil, err
	} else if id.Certificate, err = x509.CreateCertificate(rand.Reader, leaf, root, keys[1].Public(), keys[0]); err != nil {
		return id, nil, err
	}
	id.Key, err = x509.MarshalPKCS8PrivateKey(keys[1])
	return id, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: authority}), err
}

func (id Identity) certificate(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	key, err := x509.ParsePKCS8PrivateKey(id.Key)
	return &tls.Certificate{Certificate: [][]byte{id.Certificate}, PrivateKey: key}, err
}

// rootsWith returns the system's authorities and those in files. One that cannot be read trusts nobody.
func rootsWith(files []string) *x509.CertPool {
	pool, err := x509.SystemCertPool()
	if err != nil {
		pool = x509.NewCertPool()
	}
	for _, file := range files {
		data, _ := os.ReadFile(file)
		pool.AppendCertsFromPEM(data)
	}
	return pool
}
