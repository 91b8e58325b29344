#!/usr/bin/env bash
# Makes a Debian 13 system under build/debian-13: `root` as a folder, and `disk.img` to boot. It needs root.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=tools/packages.sh
source tools/packages.sh

target=build/debian-13
packages=(
  linux-image-cloud-amd64 initramfs-tools zstd systemd-sysv udev dbus kmod procps apparmor qemu-guest-agent
  docker.io docker-cli iproute2 iptables nftables dnsmasq-base conntrack haproxy wireguard-tools busybox-static rsync restic
  tzdata git ca-certificates libnss-myhostname crun conmon
)
[[ $(cat $target/stamp 2>/dev/null) != "${packages[*]}" ]] || exit 0

echo "dev: making a Debian 13 system" >&2
rm -rf $target
mkdir -p $target
mmdebstrap --quiet --variant=apt --include="${packages[*]}" trixie $target/root "$(debian_mirror)"
echo guest >$target/root/etc/hostname
echo '127.0.0.1 localhost' >$target/root/etc/hosts
# It has this machine's so far. The guest has no way out.
: >$target/root/etc/resolv.conf
mke2fs -q -t ext4 -d $target/root $target/disk.img 4G
echo "${packages[*]}" >$target/stamp
