#!/usr/bin/env bash
# Unpacks this Debian release's libraries for arm64 under build/, to cross-compile against. Nothing is installed.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=tools/packages.sh
source tools/packages.sh

target=build/sysroot-arm64
packages=("${libraries[@]}" "${test_libraries[@]}" "libstdc++-$(dpkg-query -W -f '${Version}' libstdc++6 | cut -d. -f1)-dev")
# With this machine's versions in the stamp, the sysroot follows its security fixes.
stamp="${packages[*]} $(dpkg-query -W "${libraries[@]}")"
[[ $(cat $target/stamp 2>/dev/null) != "$stamp" ]] || exit 0

echo "dev: unpacking Debian's libraries for arm64" >&2
rm -rf $target
mkdir -p build
release_sources | sed 's/.*/deb & main/' |
  mmdebstrap --quiet --mode=chrootless --variant=extract --architectures=arm64 --include="${packages[*]}" "$release_name" $target -
echo "$stamp" >$target/stamp
