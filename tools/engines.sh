#!/usr/bin/env bash
# Unpacks the Docker Engines of Debian 13 and of Debian's testing suite under build/engines, with the newer one's client
# and buildx. They come from the mirror that apt is configured with, and nothing is installed.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=tools/packages.sh
source tools/packages.sh

suites=(trixie forky)
target=$(realpath -m build/engines)
# The programs are patched with absolute paths, so a build folder that has moved needs them anew.
[[ $(cat "$target/unpacked-at" 2>/dev/null) != "$target" ]] || exit 0

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

scratch_apt() {
  apt-get -qq -o Dir::Etc::sourcelist="$scratch/sources.list" -o Dir::Etc::sourceparts="$scratch/none" \
    -o Dir::State::lists="$scratch/lists" -o Dir::State::status=/dev/null -o Dir::Cache="$scratch/cache" \
    -o APT::Sandbox::User="$(id -un)" -o APT::Update::Error-Mode=any "$@"
}

# The arguments are a suite and its packages.
download() {
  local suite=$1 package
  shift
  mkdir "$scratch/$suite"
  (cd "$scratch/$suite" && scratch_apt download "${@/%//$suite}")
  for package in "$scratch/$suite"/*.deb; do dpkg-deb --extract "$package" "$scratch/$suite/root"; done
}

# The arguments are a suite, a folder, and programs of the suite to put there.
take() {
  local suite=$1 folder=$2 name loader
  shift 2
  mkdir -p "$folder"
  for name in "$@"; do
    cp "$(find "$scratch/$suite/root/usr"/{bin,sbin,libexec} -type f -name "$name" 2>/dev/null)" "$folder/$name"
    # A program that needs newer libraries than this machine has gets its suite's.
    [[ $(ldd "$folder/$name" 2>&1) == *"not found"* ]] || continue
    [[ -d $target/$suite/lib ]] || cp -a "$scratch/$suite/root/usr/lib/$(uname -m)-linux-gnu" "$target/$suite/lib"
    loader=("$target/$suite/lib"/ld-linux*)
    patchelf --set-interpreter "${loader[0]}" --set-rpath "$target/$suite/lib" "$folder/$name"
  done
}

mirror=$(debian_mirror)
if [[ -z $mirror ]]; then
  echo "dev: apt has no source for this release of Debian, so the tests' newer engines cannot be fetched" >&2
  exit 1
fi
echo "dev: unpacking the Docker Engines of Debian's ${suites[*]}" >&2
mkdir -p "$scratch"/{none,lists/partial,cache} "$target"
for suite in "${suites[@]}"; do
  echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $suite main"
done >"$scratch/sources.list"
scratch_apt update

rm -rf "${target:?}"/*
download trixie docker.io containerd runc libc6 libseccomp2
download forky docker.io containerd runc libc6 libseccomp2 libsystemd0 docker-cli docker-buildx
for suite in "${suites[@]}"; do
  take "$suite" "$target/$suite/bin" dockerd docker-proxy containerd containerd-shim-runc-v2 runc
  ln -s /usr/bin/tini-static "$target/$suite/bin/docker-init"
done
take forky "$target/client" docker docker-buildx
echo "$target" >"$target/unpacked-at"
