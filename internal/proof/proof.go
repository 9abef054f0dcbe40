// Package proof signs and checks the person's acts when they cross a network.
//
// Keys are ECDSA on P-256 with SHA-256, and a signature is r and s side by side,
// which is what a browser's WebCrypto makes with a key that cannot be extracted.
package proof

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"math/big"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/acpmux/acpmux/internal/jsonrpc"
	"github.com/acpmux/acpmux/protocol"
)

var text = base64.RawURLEncoding.Strict()

// Act is all that a proof covers.
type Act struct {
	protocol.Challenge
	Method  string
	Session string       // its id, or ""
	Params  protocol.Raw // with the permission's id, the option and the answers, if it is a decision
	Shown   protocol.Raw // the request that it decides, or nil
}

// Statement returns the bytes that are signed.
func (a Act) Statement() []byte {
	params, meta := map[string]protocol.Raw{}, map[string]protocol.Raw{}
	var wrapped struct {
		Meta protocol.Meta[*map[string]protocol.Raw] `json:"_meta"`
	}
	wrapped.Meta.Acpmux = &meta
	// Params that are not an object are refused whatever their proof.
	_, _ = jsonrpc.Unmarshal(a.Params, &params), jsonrpc.Unmarshal(a.Params, &wrapped)
	// These are what the daemons on the way add or replace.
	for _, key := range []string{"sessionId", "_meta", "proof", "via", "origin", "caller", "hops", "peer", "vmBoundary", "promptId"} {
		if delete(meta, key); key != "promptId" {
			delete(params, key)
		}
	}
	return jsonrpc.Marshal([]string{
		"acpmux-proof-v1", a.Machine, a.Nonce, a.Method, a.Session, digest(jsonrpc.Marshal(params)), digest(jsonrpc.Marshal(meta)), digest(a.Shown),
	})
}

// digest hashes JSON in the form of RFC 8785, except that an integer keeps all its digits.
func digest(value protocol.Raw) string {
	if value == nil {
		return ""
	}
	value = value.Clone()
	_ = value.Canonicalize(jsontext.CanonicalizeRawInts(false), jsonrpc.Lenient) // on an error it is hashed as it is
	sum := sha256.Sum256(value)
	return text.EncodeToString(sum[:])
}

const half = 32 // bytes in r, and in s

// Sign makes the proof of an act.
func Sign(key *ecdsa.PrivateKey, a Act) (protocol.Proof, error) {
	sum := sha256.Sum256(a.Statement())
	r, s, err := ecdsa.Sign(rand.Reader, key, sum[:])
	if err != nil {
		return protocol.Proof{}, err
	}
	signature := append(r.FillBytes(make([]byte, half)), s.FillBytes(make([]byte, half))...)
	return protocol.Proof{Key: KeyID(Public(key)), Nonce: a.Nonce, Signature: text.EncodeToString(signature)}, nil
}

// Verify reports whether a signature is that of the key on the act.
func Verify(publicKey, signature string, a Act) bool {
	key, err := parse(publicKey)
	raw, decodeErr := text.DecodeString(signature)
	if err != nil || decodeErr != nil || len(raw) != 2*half {
		return false
	}
	sum := sha256.Sum256(a.Statement())
	return ecdsa.Verify(key, sum[:], new(big.Int).SetBytes(raw[:half]), new(big.Int).SetBytes(raw[half:]))
}

// Public returns the public half of a P-256 key as it travels.
func Public(key *ecdsa.PrivateKey) string {
	point, _ := key.PublicKey.Bytes() // fails only for a key on no known curve
	return text.EncodeToString(point)
}

// CheckKey refuses what is not a public key.
func CheckKey(publicKey string) error {
	_, err := parse(publicKey)
	return err
}

func parse(publicKey string) (*ecdsa.PublicKey, error) {
	point, decodeErr := text.DecodeString(publicKey)
	key, err := ecdsa.ParseUncompressedPublicKey(elliptic.P256(), point)
	if errors.Join(decodeErr, err) != nil {
		return nil, protocol.Errorf(protocol.ReasonBadParams, "publicKey must be an uncompressed P-256 point in base64url, without padding")
	}
	return key, nil
}

// KeyID is the short name of a public key.
func KeyID(publicKey string) string {
	sum := sha256.Sum256([]byte(publicKey))
	return hex.EncodeToString(sum[:10])
}
