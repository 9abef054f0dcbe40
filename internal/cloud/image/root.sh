#!/bin/sh
# Builds vmlinuz, initrd and root.ext4 in the current folder, from any Debian mirror in $1.
set -eu

cat >customize <<'HOOK'
set -eu
export PATH=/usr/sbin:/usr/bin
useradd --create-home --shell /bin/bash agent
echo 'agent ALL=(ALL:ALL) NOPASSWD:SETENV: ALL' >/etc/sudoers.d/agent
mkdir -p /opt/acpmux /etc/acpmux /tmp/initrd/bin /tmp/initrd/modules /tmp/initrd/dev /tmp/initrd/root
cd /tmp/initrd
cp /usr/bin/busybox bin/
modprobe --set-version "$(ls /usr/lib/modules)" --show-depends --all virtio_pci virtio_blk virtio_net virtio-rng ext4 |
	awk '$1 == "insmod" && !seen[$2]++ { print NR + 100, $2 }' |
	while read -r order module; do
		case $module in
		*.xz) busybox xzcat "$module" ;;
		*) cat "$module" ;;
		esac >"modules/$order.ko"
	done
cat >init <<'INIT'
#!/bin/busybox sh
set -e
busybox mount -t devtmpfs dev /dev
for module in /modules/*; do busybox insmod "$module" || true; done
busybox mount -t ext4 -o noatime /dev/vda /root
busybox mount -t ext4 -o ro /dev/vdb /root/opt/acpmux
busybox mount --move /dev /root/dev
exec busybox switch_root /root /opt/acpmux/init
INIT
chmod +x init
find . | busybox cpio -o -H newc >/boot/initrd
mv /boot/vmlinuz-* /boot/vmlinuz
rm -rf /tmp/initrd /boot/initrd.img-* /customize
HOOK

# shellcheck disable=SC2016
mmdebstrap --mode=unshare --variant=apt --architectures=amd64 \
	--include=linux-image-cloud-amd64,tiny-initramfs,busybox-static,bubblewrap,git,sudo,curl,ca-certificates,nodejs,procps,passwd,kmod \
	--dpkgopt='path-exclude=/usr/share/doc/*' --dpkgopt='path-exclude=/usr/share/man/*' --dpkgopt='path-exclude=/usr/share/locale/*' \
	--customize-hook='upload customize /customize' --customize-hook='chroot "$1" sh /customize' \
	trixie root.tar ${1:+"$1"}

# fakeroot keeps the files' owners for a builder who is not root.
fakeroot sh -ec 'mkdir tree; tar -xpf root.tar --numeric-owner -C tree --exclude="./dev/*"; mke2fs -q -t ext4 -E lazy_journal_init=1 -d tree root.ext4 32G'
mv tree/boot/vmlinuz tree/boot/initrd .
rm -rf tree root.tar customize
