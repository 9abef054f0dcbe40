package kube

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"os"
	"time"

	"github.com/acpmux/acpmux/internal/cloud/backend"
)

// RunPod is a pod's main function. It runs one VM on a back end of its own, until
// ctx ends and it has saved the VM. If the guest halts it fails, and Kubernetes starts it again.
// Made is a file on the disk that says that the VM is whole.
func RunPod(ctx context.Context, inner backend.Backend, identity Identity, made string) error {
	id := identity.Spec.ID
	config, err := identity.tls()
	if err != nil {
		return err
	}
	if _, err := os.Stat(made); errors.Is(err, os.ErrNotExist) {
		if err := errors.Join(inner.Remove(ctx, id), inner.Create(ctx, identity.Spec)); err != nil {
			return err
		}
	}
	// A stop during the start waits for it, since a guest that has just resumed has its memory nowhere else.
	if err := inner.Start(context.WithoutCancel(ctx), id); err != nil {
		return err
	}
	listener, err := tls.Listen("tcp", ":"+port, config)
	if err != nil {
		return err
	}
	defer listener.Close()
	go func() {
		for {
			conn, err := listener.Accept()
			if errors.Is(err, net.ErrClosed) {
				return
			} else if err == nil {
				go pass(ctx, conn.(*tls.Conn), inner, id)
			}
		}
	}()
	err = backend.Until(ctx, 5*time.Second, func() (bool, error) {
		running, err := inner.List(ctx)
		return !running[id], err
	})
	if ctx.Err() != nil {
		return inner.Stop(context.WithoutCancel(ctx), id)
	}
	return errors.Join(errors.New("the guest halted"), err)
}

func pass(ctx context.Context, server *tls.Conn, inner backend.Backend, id string) {
	defer server.Close()
	limited, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	if server.HandshakeContext(limited) != nil {
		return
	}
	guest, err := inner.Dial(limited, id)
	if err != nil {
		return
	}
	defer guest.Close()
	go func() {
		_, _ = io.Copy(guest, server) // either end's leaving ends both
		_ = guest.Close()
	}()
	_, _ = io.Copy(server, guest)
}
