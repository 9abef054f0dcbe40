package config

import (
	"errors"
	"fmt"
	"maps"
	"net"
	"net/netip"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// Websocket sets up the listener.
type Websocket struct {
	Listen       string   `json:"listen"`
	Token        string   `json:"token"`
	AllowedHosts []string `json:"allowedHosts"` // the names, with any port, under which others reach it
	CertFile     string   `json:"certFile"`
	KeyFile      string   `json:"keyFile"`
	BehindProxy  bool     `json:"behindProxy"` // a proxy on another address speaks TLS for it
}

// Peer is another machine's daemon.
type Peer struct {
	URL        string `json:"url"`
	Token      string `json:"token,omitzero"`
	PeerToken  string `json:"peerToken,omitzero"`
	VMBoundary bool   `json:"vmBoundary,omitzero"`
}

// Loopback reports whether a host's name or address can only mean this machine.
func Loopback(host string) bool {
	addr, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || (err == nil && addr.Unmap().IsLoopback())
}

func (c *Config) checkNetwork() (jsontext.Pointer, error) {
	if w := c.Websocket; w != nil {
		if key, err := w.check(); err != nil {
			return "/websocket" + key, err
		}
	}
	for i, root := range c.WebRoots {
		if !filepath.IsAbs(root) && !strings.HasPrefix(root, "~/") {
			return jsontext.Pointer(fmt.Sprint("/webRoots/", i)), errors.New("must be an absolute path, or start with ~/")
		}
	}
	for _, name := range slices.Sorted(maps.Keys(c.Peers)) {
		if err := CheckPeer(name, c.Peers[name]); err != nil {
			return jsontext.Pointer("/peers").AppendToken(name), err
		}
	}
	return "", nil
}

func (w *Websocket) check() (jsontext.Pointer, error) {
	if (w.CertFile == "") != (w.KeyFile == "") {
		return "", errors.New("needs both certFile and keyFile, or neither")
	}
	for i, host := range w.AllowedHosts {
		if u, err := url.Parse("https://" + host); err != nil || host == "" || u.Host != host || strings.Contains(host, "*") {
			return jsontext.Pointer(fmt.Sprint("/allowedHosts/", i)), errors.New("must be one host's name, with a port if it is not 443")
		}
	}
	if w.Listen == "" {
		return "", nil
	}
	host, port, err := net.SplitHostPort(w.Listen)
	if _, portErr := strconv.ParseUint(port, 10, 16); err != nil || portErr != nil {
		return "/listen", errors.New("must be an address and a port, such as 127.0.0.1:47811")
	} else if !Loopback(host) && w.CertFile == "" && !w.BehindProxy {
		return "/listen", errors.New("is open to the network, so set certFile and keyFile, or behindProxy if a proxy speaks TLS for it")
	}
	return "", nil
}

// CheckHostName refuses a name that would not do in HOST/NAME, or for a folder.
func CheckHostName(name string) error {
	if ok, _ := regexp.MatchString(`^[\pL\pN_][\pL\pN_.-]{0,62}$`, name); name == "local" {
		return errors.New(`"local" stands for this machine; give the host another name`)
	} else if !ok {
		return fmt.Errorf("%q cannot be a host's name: use up to 63 letters, digits, dots, dashes and underscores", name)
	}
	return nil
}

// CheckPeer refuses a peer that cannot be dialled, or not without showing a token to the network.
func CheckPeer(name string, p Peer) error {
	if err := CheckHostName(name); err != nil {
		return err
	}
	u, err := url.Parse(p.URL)
	switch {
	case err != nil || u.Hostname() == "" || !slices.Contains([]string{"ssh", "ws", "wss"}, u.Scheme):
		return errors.New("its url must be ssh://[USER@]HOST[:PORT], wss://HOST[:PORT] or ws://127.0.0.1:PORT")
	case strings.ContainsFunc(p.Token+p.PeerToken, func(c rune) bool { return c <= ' ' || c > '~' }):
		return errors.New("a token is printable ASCII with no space; check what was pasted")
	}
	_, hasPassword := u.User.Password()
	switch odd := func(word string) bool {
		return strings.HasPrefix(word, "-") || strings.ContainsAny(word, " \t\r\n'\"`$;&|<>(){}\\")
	}; {
	case hasPassword || (u.Scheme != "ssh" && u.User != nil):
		return errors.New("its url may hold no password; use ssh's own keys, or token and peerToken")
	case u.Scheme == "ssh" && (odd(u.Hostname()) || odd(u.User.Username()) || strings.Trim(u.Path, "/") != ""):
		return errors.New("an ssh url holds only a user, a host and a port")
	case u.Scheme == "ws" && !Loopback(u.Hostname()):
		return errors.New("ws:// would show its tokens to the network; use wss:// or ssh://")
	}
	return nil
}
