#!/bin/sh
# Builds the container image of the server and of its VMs' pods, as an archive that
# `docker load`, `skopeo copy docker-archive:FILE` and `ctr images import` read.
#
#   build-image.sh ACPMUX_CLOUD DATA TAG FILE
#
# DATA is the folder in which `acpmux-cloud image` has built a guest. Debian and QEMU are kept in it too.
# Needs mmdebstrap, qemu-utils and jq.
set -eu
[ $# = 4 ] || { sed -n '2,8s/^# \{0,1\}//p' "$0" >&2; exit 2; }
binary=$1 data=$2 tag=$3 file=$4
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

if [ ! -e "$data/qemu.tar" ]; then
	mmdebstrap --mode=unshare --variant=essential --architectures=amd64 --include=qemu-system-x86,qemu-utils,tini,ca-certificates \
		--dpkgopt='path-exclude=/usr/share/doc/*' --dpkgopt='path-exclude=/usr/share/man/*' --dpkgopt='path-exclude=/usr/share/locale/*' \
		trixie "$work/qemu.tar"
	mv "$work/qemu.tar" "$data/qemu.tar"
fi
ln -s "$(realpath "$data/qemu.tar")" "$work/qemu.tar"

# A layer cannot hold a sparse file, so the disks go in as qcow2.
part() { jq -r ".$1" "$data/image/image.json"; }
mkdir -p "$work/tree/image" "$work/tree/usr/local/bin"
cp "$binary" "$work/tree/usr/local/bin/acpmux-cloud"
cp "$(part kernel)" "$work/tree/image/kernel"
cp "$(part initrd)" "$work/tree/image/initrd"
for disk in root tools; do qemu-img convert -f raw -O qcow2 "$(part $disk)" "$work/tree/image/$disk.qcow2"; done
echo '{"kernel": "/image/kernel", "initrd": "/image/initrd", "root": "/image/root.qcow2", "tools": "/image/tools.qcow2"}' >"$work/tree/image/image.json"
tar -C "$work/tree" --owner=0 --group=0 --mode=a+rX -cf "$work/acpmux.tar" .

digest() { echo "sha256:$(sha256sum <"$work/$1" | cut -d' ' -f1)"; }
jq -n --arg qemu "$(digest qemu.tar)" --arg acpmux "$(digest acpmux.tar)" '{
	architecture: "amd64", os: "linux", rootfs: {type: "layers", diff_ids: [$qemu, $acpmux]},
	config: {User: "1000", Env: ["PATH=/usr/local/bin:/usr/bin"], Entrypoint: ["tini", "--", "acpmux-cloud"]}}' >"$work/config.json"
jq -n --arg tag "$tag" '[{Config: "config.json", RepoTags: [$tag], Layers: ["qemu.tar", "acpmux.tar"]}]' >"$work/manifest.json"
tar -C "$work" -chf "$file" manifest.json config.json qemu.tar acpmux.tar
