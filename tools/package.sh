#!/usr/bin/env bash
# usage: tools/package.sh BUILD OUT
# Makes a tarball, a .deb and an .rpm in the folder OUT from the finished build in the folder BUILD.
set -euo pipefail
umask 022
build=$1
out=$2

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

cpack --config "$build/CPackConfig.cmake" -G 'DEB;RPM' -B "$scratch" >/dev/null

# The tarball has no units: they name the program's path, so `--install` writes them. It is not CPack's, whose files
# would belong to the user who built it.
name=$(sed -n 's/^set(CPACK_PACKAGE_FILE_NAME "\(.*\)")$/\1/p' "$build/CPackConfig.cmake")
cmake --install "$build" --strip --component common --prefix "$scratch/$name" >/dev/null
tar --create --gzip --owner=0 --group=0 --numeric-owner --directory "$scratch" --file "$scratch/$name.tar.gz" "$name"

mkdir -p "$out"
for package in "$scratch"/*.{tar.gz,deb,rpm}; do
  mv "$package" "$out"
  echo "$out/${package##*/}"
done
