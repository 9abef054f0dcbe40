#!/bin/sh
# The guest's first process. If it fails, the guest halts.
set -eu
export PATH=/opt/acpmux/bin:/usr/local/bin:/usr/bin:/usr/sbin

busybox mount -t proc proc /proc
busybox mount -t sysfs sys /sys
busybox mount -t cgroup2 cgroup /sys/fs/cgroup
busybox mount -t tmpfs -o mode=755 run /run
busybox mkdir -p /dev/pts /dev/shm
busybox mount -t devpts -o gid=5,mode=620,ptmxmode=666 pts /dev/pts
busybox mount -t tmpfs shm /dev/shm
busybox ln -s /proc/self/fd /dev/fd
for stream in 0:in 1:out 2:err; do busybox ln -s "fd/${stream%:*}" "/dev/std${stream#*:}"; done

# The third disk says who this guest is.
read -r name kind token </dev/vdc
echo "$name" >/proc/sys/kernel/hostname
busybox ifconfig lo up
busybox ifconfig eth0 10.0.2.15 netmask 255.255.255.0 up

state=/home/agent/.acpmux
if [ ! -e /etc/acpmux/vm-kind ]; then
	echo "$name" >/etc/hostname
	echo "127.0.0.1 localhost $name" >/etc/hosts
	: >/etc/resolv.conf
	busybox tr -d - </proc/sys/kernel/random/uuid >/etc/machine-id
	cat >/etc/profile.d/acpmux.sh <<-'END'
		export PATH="/opt/acpmux/bin:/opt/acpmux/node_modules/.bin:$PATH"
		export http_proxy=http://10.0.2.100:3128 no_proxy=localhost,127.0.0.1,::1
		export https_proxy=$http_proxy HTTP_PROXY=$http_proxy HTTPS_PROXY=$http_proxy NO_PROXY=$no_proxy
	END
	echo 'Defaults env_keep += "http_proxy https_proxy no_proxy"' >/etc/sudoers.d/proxy
	busybox mkdir -p $state/run /home/agent/work
	echo '{"websocket": {"listen": "0.0.0.0:47811", "behindProxy": true}}' >$state/config.json
	: >$state/run/peer.token
	busybox chmod -R go= $state
	busybox chown -R agent:agent /home/agent
	echo "$kind" >/etc/acpmux/vm-kind
fi

set +e
echo "$token" >$state/run/peer.token
while :; do
	HOME=/home/agent USER=agent LOGNAME=agent SHELL=/bin/bash LANG=C.UTF-8 \
		setpriv --reuid agent --regid agent --init-groups sh -c '. /etc/profile.d/acpmux.sh; cd; exec acpmux daemon run'
	sleep 5
done &

# The host speaks on the second serial port, before it stops the guest and after it starts it.
exec 3<>/dev/ttyS1
busybox stty -echo <&3
while read -r verb value <&3; do
	case $verb in
	time) busybox date -s "@$value" >/dev/null ;;
	sync) busybox sync ;;
	esac
	echo ok >&3
done &

wait # which also reaps orphans
