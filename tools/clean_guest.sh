#!/usr/bin/env bash
# Makes build/debian-13-clean: a Debian 13 server as it comes, with sshd and nothing that Drover needs. It needs root.
# A guest has no way out, so the disk has a mirror of what the manual has people install.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=tools/packages.sh
source tools/packages.sh

target=build/debian-13-clean
installed=(
  linux-image-cloud-amd64 initramfs-tools zstd systemd-sysv udev dbus kmod procps iproute2 openssh-server sudo
  qemu-guest-agent
)
on_mirror=(
  tzdata crun conmon apparmor iptables nftables wireguard-tools wireguard-go dnsmasq-base conntrack haproxy git curl
  ca-certificates rsync restic docker-cli etcd-server etcd-client
)
stamp="${installed[*]} ${on_mirror[*]}"
[[ $(cat $target/stamp 2>/dev/null) != "$stamp" ]] || exit 0

echo "dev: making a clean Debian 13 system" >&2
rm -rf $target
mkdir -p $target
root=$target/root
mmdebstrap --quiet --variant=apt --include="${installed[*]}" \
  --customize-hook="chroot \$1 apt-get install -qq --yes --download-only --install-recommends ${on_mirror[*]}" \
  --customize-hook="mkdir \$1/srv/mirror && mv \$1/var/cache/apt/archives/*.deb \$1/srv/mirror" \
  trixie $root "$(debian_mirror)"
(cd $root/srv/mirror && dpkg-scanpackages . >Packages 2>/dev/null)
echo 'deb [trusted=yes] file:/srv/mirror ./' >$root/etc/apt/sources.list
chroot $root apt-get update -qq
echo '127.0.0.1 localhost' >$root/etc/hosts
: >$root/etc/resolv.conf
mke2fs -q -t ext4 -d $root $target/disk.img 6G
echo "$stamp" >$target/stamp
