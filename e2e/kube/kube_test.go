//go:build kube

package kube

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/acpmux/acpmux/e2e/cloud/suite"
	"github.com/acpmux/acpmux/e2e/rig"
	"github.com/acpmux/acpmux/internal/cloud/backend"
	"github.com/acpmux/acpmux/internal/cloud/backend/kube"
	"github.com/acpmux/acpmux/protocol"
)

func TestMain(m *testing.M) { rig.Main(m) }

var cluster = os.Getenv("ACPMUX_TEST_CLUSTER")

func kubectl(t *testing.T, input string, args ...string) string {
	t.Helper()
	cmd := exec.Command("kubectl", append([]string{"--namespace", "acpmux-cloud"}, args...)...)
	var complaints strings.Builder
	cmd.Stdin, cmd.Stderr = strings.NewReader(input), &complaints
	said, err := cmd.Output()
	if err != nil {
		t.Fatalf("kubectl %s: %v\n%s", args, err, &complaints)
	}
	return string(said)
}

// deploy applies the shipped manifests, with the server's address and scale changed, on volumes of the test's own.
func deploy(t *testing.T, url string, replicas int) {
	if cluster == "" {
		t.Fatal("there is no cluster; run `make test-kube`")
	}
	for range 4 {
		dir, err := os.MkdirTemp(cluster, "volume")
		rig.Check(t, err)
		rig.Check(t, os.Chmod(dir, 0o777))
		kubectl(t, fmt.Sprintf(`{"apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": %q},
			"spec": {"accessModes": ["ReadWriteOnce"], "capacity": {"storage": "40Gi"}, "hostPath": {"path": %q}}}`, filepath.Base(dir), dir), "apply", "-f", "-")
	}
	manifests, err := os.ReadFile("../../deploy/kubernetes/acpmux-cloud.yaml")
	rig.Check(t, err)
	const indent = "\n            - "
	kubectl(t, strings.NewReplacer(
		"replicas: 1", fmt.Sprint("replicas: ", replicas),
		"--listen=:47820", "--listen=127.0.0.1:47820",
		"--url=https://cloud.example.com", "--url="+url+indent+"--accel=tcg"+indent+"--memory=512"+indent+"--cpus=1"+indent+"--guest-internet=false",
		"readinessProbe:", "# readinessProbe:",
	).Replace(string(manifests)), "apply", "-f", "-")
}

func open(t *testing.T, image string, patience time.Duration, args ...string) backend.Backend {
	account := t.TempDir()
	for name, content := range map[string]string{
		"namespace": "acpmux-cloud", "token": kubectl(t, "", "create", "token", "server"),
		"ca.crt": kubectl(t, "", "config", "view", "--flatten", "-o", `go-template={{index (index .clusters 0).cluster "certificate-authority-data" | base64decode}}`),
	} {
		rig.Check(t, os.WriteFile(filepath.Join(account, name), []byte(content), 0o600))
	}
	b, err := kube.Open(kube.Options{
		Server: "10.96.0.1:443", Account: account, Image: image, DiskGiB: 40, MemoryMiB: 512, CPUs: 1, StartTimeout: patience,
		Args: append([]string{"--accel=tcg", "--memory=512", "--cpus=1", "--guest-internet=false"}, args...),
	})
	rig.Check(t, err)
	return b
}

const image = "localhost/acpmux-cloud:dev"

func TestTheKubernetesBackEnd(t *testing.T) {
	deploy(t, "http://127.0.0.1:1", 0)
	suite.Run(t, func() backend.Backend { return open(t, image, 5*time.Minute) })
	rig.Equal(t, kubectl(t, "", "get", "pods,secrets,statefulsets,pvc", "-l", "acpmux-vm", "-o", "name"), "")
}

func TestAFailedBootSaysWhyAndStops(t *testing.T) {
	deploy(t, "http://127.0.0.1:1", 0)
	b := open(t, image, 5*time.Minute, "--boot-timeout=1s")
	rig.Check(t, b.Create(t.Context(), backend.Spec{ID: "vm-slow", Hostname: "slow", Kind: "owner", PeerToken: "made-up"}))
	rig.Contains(t, fmt.Sprint(b.Start(t.Context(), "vm-slow")), "did not boot")
	running, err := b.List(t.Context())
	rig.Check(t, err)
	rig.Equal(t, running, map[string]bool{"vm-slow": false})
	rig.Check(t, b.Remove(t.Context(), "vm-slow"))
}

func TestAVMsDiskOutlivesItsPod(t *testing.T) {
	const url = "http://127.0.0.1:47821"
	deploy(t, url, 1)
	r := rig.New(t)
	kubectl(t, "", "wait", "--for", "condition=Available", "deployment/server", "--timeout", "2m")
	var token []string
	rig.Eventually(t, "the server says how to sign in", func() bool {
		token = regexp.MustCompile(`only this once: (\S+)`).FindStringSubmatch(kubectl(t, "", "logs", "deployment/server"))
		return token != nil
	})
	r.Launch(exec.Command("kubectl", "--namespace", "acpmux-cloud", "port-forward", "deployment/server", "47821:47820")).Prints("Forwarding")
	login := r.Command("cloud", "login", url)
	login.Stdin = strings.NewReader(token[1])
	r.Launch(login).Exits(0)

	vm := rig.Decode[protocol.CloudVM](r, []byte(r.Slowly("cloud", "create", "dev", "--json")))
	r.Slowly("new", "-d", "-n", "sh", "--host", "dev", "--cwd", "~/work", "-m", "shell")
	rig.Equal(t, r.Slowly("send", "dev/sh", "hostname; echo written >file; sync; echo kept >/dev/shm/note"), "dev\n")

	// Another pod gets no further than the handshake.
	conn, err := net.Dial("tcp", kubectl(t, "", "get", "pod", vm.ID+"-0", "-o", "jsonpath={.status.podIP}")+":47811")
	rig.Check(t, err)
	defer conn.Close()
	fmt.Fprint(conn, "GET / HTTP/1.1\r\nHost: 127.0.0.1:47811\r\n\r\n")
	n, _ := conn.Read(make([]byte, 100))
	rig.Equal(t, n, 0)

	// A pod that is evicted saves its guest's memory, and Kubernetes makes another.
	kubectl(t, "", "delete", "pod", vm.ID+"-0")
	rig.Equal(t, r.Slowly("send", "dev/sh", "cat file /dev/shm/note"), "written\nkept\n")

	// One that is killed keeps only the disk.
	r.Slowly("send", "dev/sh", "sync")
	container := strings.TrimPrefix(kubectl(t, "", "get", "pod", vm.ID+"-0", "-o", "jsonpath={.status.containerStatuses[0].containerID}"), "containerd://")
	rig.Check(t, exec.Command("ctr", "--namespace", "k8s.io", "tasks", "kill", "--signal", "SIGKILL", container).Run())
	kubectl(t, "", "delete", "pod", vm.ID+"-0")
	rig.Equal(t, r.Slowly("send", "dev/sh", "cat file; ls /dev/shm"), "written\n")
	r.Slowly("cloud", "rm", "dev")
	rig.Equal(t, kubectl(t, "", "get", "pods,pvc", "-l", "acpmux-vm", "-o", "name"), "")
}
