#!/bin/bash
# Runs a command beside a single-node Kubernetes cluster that has the Cloud's image.
# Both are in namespaces of their own with no way out, so nothing of the cluster outlasts the command.
# Needs root, micromamba, and Debian's containerd, runc, containernetworking-plugins, busybox-static, iproute2, jq and openssl.
set -euo pipefail
cache=${ACPMUX_TEST_CACHE:-$HOME/.cache/acpmux-test}
repo=$(cd "$(dirname "$0")/.." && pwd)
export PATH=$cache/kube/bin:$PATH:/usr/sbin

prepare() {
	[ -x "$cache/kube/bin/kubelet" ] || micromamba create --quiet --yes --prefix "$cache/kube" --channel conda-forge \
		kubernetes-server=1.34.3 kubernetes-node=1.34.3 kubernetes-client=1.34.3 etcd=3.4.16
	dir=$(mktemp -d /tmp/kube.XXXXXX)
	trap 'rm -rf "$dir"; find /sys/fs/cgroup -depth -type d -path "*/${dir##*/}*" -delete' EXIT
	(cd "$repo" && go mod download && CGO_ENABLED=0 go build -buildvcs=false -ldflags='-s -w' -o "$dir/" ./cmd/acpmux ./cmd/acpmux-cloud)
	"$dir/acpmux-cloud" image --data "$cache/kube-image" --cache "$cache/vm" --acpmux "$dir/acpmux" >/dev/null
	"$repo/deploy/kubernetes/build-image.sh" "$dir/acpmux-cloud" "$cache/kube-image" localhost/acpmux-cloud:dev "$dir/cloud.tar"
	rm -rf "$cache/kube-image/image"

	# What holds a pod's namespaces only has to sleep.
	mkdir "$dir/pause" && cd "$dir/pause"
	tar -C /usr/bin -cf layer.tar busybox
	jq -n --arg id "sha256:$(sha256sum <layer.tar | cut -d' ' -f1)" \
		'{architecture: "amd64", os: "linux", rootfs: {type: "layers", diff_ids: [$id]}, config: {User: "65535", Entrypoint: ["/busybox", "sleep", "1000000"]}}' >config.json
	echo '[{"Config": "config.json", "RepoTags": ["localhost/pause:1"], "Layers": ["layer.tar"]}]' >manifest.json
	tar -cf ../pause.tar ./*
	cd "$OLDPWD"

	# The cluster's control groups go below one that is made for it in each hierarchy.
	(
		while IFS=: read -r _ controllers path; do
			name=${controllers#name=}
			root=/sys/fs/cgroup/${name:-unified}
			[ -d "$root" ] || root=/sys/fs/cgroup
			own=$root${path%/}/${dir##*/}
			mkdir "$own"
			[ "$name" != cpuset ] || cp "$own"/../cpuset.{cpus,mems} "$own"
			echo $BASHPID >"$own/cgroup.procs"
		done <<<"$(</proc/self/cgroup)"
		ACPMUX_TEST_CLUSTER=$dir exec unshare --mount --net --pid --uts --ipc --cgroup --fork --kill-child --mount-proc "$0" "$@"
	)
}

isolate() {
	local groups
	groups=$(grep ' cgroup2\? ' /proc/self/mounts)
	umount --recursive /sys/fs/cgroup
	mount -t sysfs sys /sys
	[[ $groups == *" /sys/fs/cgroup cgroup2 "* ]] || mount -t tmpfs tmpfs /sys/fs/cgroup
	while read -r _ at type options _; do
		mkdir -p "$at" && mount -t "$type" -o "$options" cgroup "$at"
	done <<<"$groups"
	for at in /run /var/lib /var/log; do mount -t tmpfs tmpfs $at; done
	# The kubelet insists on three settings of the whole machine. It is shown files that have them.
	for setting in vm/overcommit_memory=1 kernel/panic=10 kernel/panic_on_oops=1; do
		echo "${setting#*=}" >"/run/${setting//[\/=]/-}"
		mount --bind "/run/${setting//[\/=]/-}" "/proc/sys/${setting%=*}"
	done
	mount --make-rshared /
	ip link set lo up
	ip address add 10.96.0.1/32 dev lo # the API's Service, with no kube-proxy
}

await() {
	local deadline=$((SECONDS + 120))
	while ((SECONDS < deadline)) && ! grep -qs "command failed" ./*.log; do
		"$@" &>/dev/null && return
		sleep 0.2
	done
	tail -n 5 ./*.log >&2
	echo "gave up waiting for: $*" >&2
	exit 1
}

start() {
	export KUBECONFIG=$PWD/kubeconfig
	openssl genrsa -out account.key 2048 2>/dev/null
	echo 'made-up-admin,admin,admin,system:masters' >tokens.csv
	mkdir cni
	echo '{"cniVersion": "0.4.0", "name": "pods", "plugins": [{"type": "bridge", "bridge": "pods", "isDefaultGateway": true,
		"ipam": {"type": "host-local", "subnet": "10.244.0.0/24"}}]}' >cni/10-pods.conflist
	cat >containerd.toml <<-END
		version = 2
		root = "$PWD/containerd"
		[plugins."io.containerd.internal.v1.opt"]
		path = "$PWD/opt"
		[plugins."io.containerd.grpc.v1.cri"]
		sandbox_image = "localhost/pause:1"
		restrict_oom_score_adj = true
		disable_apparmor = true
		disable_hugetlb_controller = true
		cni = {bin_dir = "/usr/lib/cni", conf_dir = "$PWD/cni"}
	END
	cat >kubelet.yaml <<-END
		---
		{kind: KubeletConfiguration, apiVersion: kubelet.config.k8s.io/v1beta1, cgroupDriver: cgroupfs, failSwapOn: false, makeIPTablesUtilChains: false,
		 resolvConf: "", imageGCHighThresholdPercent: 100, evictionHard: {nodefs.available: 100Mi}, volumePluginDir: $PWD/plugins,
		 containerRuntimeEndpoint: "unix:///run/containerd/containerd.sock",
		 authentication: {anonymous: {enabled: true}, webhook: {enabled: false}}, authorization: {mode: AlwaysAllow}}
	END
	containerd --config containerd.toml &>containerd.log &
	etcd --data-dir /run/etcd &>etcd.log &
	kube-apiserver --etcd-servers http://127.0.0.1:2379 --cert-dir certs --secure-port 443 --advertise-address 10.96.0.1 \
		--service-cluster-ip-range 10.96.0.0/24 --endpoint-reconciler-type none --token-auth-file tokens.csv --authorization-mode RBAC \
		--kubelet-preferred-address-types InternalIP --service-account-issuer https://10.96.0.1 \
		--service-account-key-file account.key --service-account-signing-key-file account.key &>apiserver.log &
	await test -s certs/apiserver.crt
	{
		kubectl config set-cluster test --server https://10.96.0.1 --certificate-authority "$PWD/certs/apiserver.crt"
		kubectl config set-credentials admin --token made-up-admin
		kubectl config set-context test --cluster test --user admin
		kubectl config use-context test
	} >/dev/null
	await ctr version
	for image in pause cloud; do ctr --namespace k8s.io images import $image.tar >/dev/null && rm $image.tar; done
	await kubectl get --raw /readyz
	kube-scheduler --kubeconfig kubeconfig --leader-elect=false &>scheduler.log &
	kube-controller-manager --kubeconfig kubeconfig --leader-elect=false --root-ca-file certs/apiserver.crt --flex-volume-plugin-dir plugins &>controller.log &
	kubelet --kubeconfig kubeconfig --config kubelet.yaml --hostname-override 127.0.0.1 &>kubelet.log &
	await kubectl wait --for condition=Ready node/127.0.0.1 --timeout 1s
}

if [ -z "${ACPMUX_TEST_CLUSTER:-}" ]; then
	prepare "$@"
else
	isolate
	cd "$ACPMUX_TEST_CLUSTER" && export KUBECACHEDIR=$PWD/kubectl && start && cd "$repo"
	"$@" || { tail -n 15 "$ACPMUX_TEST_CLUSTER"/{kubelet,containerd}.log >&2; exit 1; }
fi
