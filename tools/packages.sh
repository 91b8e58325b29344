# shellcheck shell=bash disable=SC2034 # ./dev reads the lists
# The Debian packages behind each ./dev command, and how they get installed.

release_name=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
# Debian 12's usual Boost is too old.
boost=libboost
[[ $release_name != bookworm ]] || boost=libboost1.81

libraries=(
  "$boost-dev" "${boost/boost/boost-json}-dev" "${boost/boost/boost-url}-dev" libc6-dev libabsl-dev libcli11-dev
  libexpected-dev libfmt-dev libspdlog-dev libsodium-dev libsqlite3-dev libssl-dev libre2-dev libyaml-dev libarchive-dev
  libacl1-dev libjemalloc-dev libprotozero-dev zlib1g-dev libzstd-dev
)
test_libraries=(libgtest-dev libgmock-dev librapidcheck-dev)
build_packages=(clang-19 cmake ninja-build ccache mold pkg-config "${libraries[@]}")
packaging_packages=(llvm-19 file rpm)
platform_packages=(mmdebstrap qemu-system-x86 qemu-user e2fsprogs dpkg-dev)
lab_packages=(
  python3 busybox-static iproute2 iptables util-linux nftables conntrack dnsmasq-base haproxy curl tzdata
  wireguard-tools wireguard-go rsync restic crun runc conmon
)
test_packages=(
  "${test_libraries[@]}" "${packaging_packages[@]}" libclang-rt-19-dev tzdata
  python3-pytest python3-pytest-xdist python3-yaml python3-nacl python3-docker python3-kubernetes python3-torch
  docker-registry apache2-utils etcd-server etcd-client openssl lego pebble postgresql-15
  git minisign nginx redis-tools chromium chromium-driver python3-selenium fonts-liberation
  openssh-server sudo dpkg-dev prometheus systemd-container man-db zsh fish patchelf tini
  ruby ruby-liquid python3-aiosmtpd faketime
)
starter_packages=(mariadb-server-core mariadb-client)
slurm_packages=(slurmctld slurmd slurmdbd slurm-client munge mariadb-server-core mariadb-client-core libfaketime)
lint_packages=(git python3 clang-format-19 clang-tidy-19 black flake8 mypy shellcheck)

as_root() {
  if ((EUID == 0)); then
    "$@"
  else
    echo "dev: this step needs root, so it runs through sudo: $*" >&2
    sudo "$@"
  fi
}

install_packages() {
  local package missing=()
  if ! command -v dpkg-query >/dev/null; then
    echo "dev: this is not Debian, so install the like of these yourself: $*" >&2
    return
  fi
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  echo "dev: installing ${missing[*]}" >&2
  as_root apt-get update -qq
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

name_build_needs() {
  cat >&2 <<'TEXT'
dev: this system has no apt, so install these yourself if the build misses one:
  programs   clang 19, CMake 3.25, Ninja, pkg-config, Node.js 18 and npm, or newer ones
  libraries  Boost 1.81 or newer with the static archives of JSON and URL, OpenSSL 3, Abseil, CLI11, fmt, spdlog,
             tl-expected, protozero, RE2, SQLite, libsodium, libyaml, libarchive, libacl and jemalloc, each with its headers
  If clang has another name, or the libraries have no static archives, give
    DROVER_CMAKE_FLAGS='-DCMAKE_CXX_COMPILER=clang++ -DDROVER_STATIC=OFF'
TEXT
}

install_build() {
  local node=()
  if ! command -v dpkg-query >/dev/null; then
    name_build_needs
    return
  fi
  # Debian's would push out a Node.js that came from elsewhere.
  command -v npm >/dev/null || node=(nodejs npm)
  install_packages "${build_packages[@]}" "${node[@]}"
}

install_lab() {
  local engine=()
  # Debian's package would push out an engine that came from Docker's own packages.
  PATH=$PATH:/usr/sbin command -v dockerd >/dev/null || engine=(docker.io)
  install_packages "${lab_packages[@]}" "${engine[@]}"
}

# Debian has no Traefik, Helm or kube-apiserver, its Compose is the old one in Python, and its rclone serves no S3.
# The arguments are more programs.
install_conda_programs() {
  local client program lacks_one=0 packages=(coredns docker-compose traefik kubernetes-client kubernetes-server kubernetes-helm rclone "$@")
  for program in coredns docker-compose traefik kubectl kube-apiserver helm rclone "$@"; do
    [[ -x build/conda/bin/$program ]] || lacks_one=1
  done
  ((lacks_one)) || return 0
  for client in micromamba mamba conda; do
    command -v $client >/dev/null || continue
    echo "dev: installing ${packages[*]} from conda-forge" >&2
    rm -rf build/conda
    $client create --yes --quiet --prefix "$PWD/build/conda" --override-channels --channel conda-forge "${packages[@]}" >/dev/null
    return
  done
  echo "dev: there is no micromamba, mamba or conda to install ${packages[*]} with, so their tests cannot run" >&2
}

# Each list gets a prefix of its own, since their libraries conflict.
install_starter_programs() {
  local client name
  local -A lists=(
    [servers]="code-server mailpit meilisearch mongodb ollama=*=cpu* rabbitmq-server seaweedfs valkey-server"
    [python]="jupyterlab=4.6.4 mlflow=3.10.1 pip pymongo"
  )
  client=$(command -v micromamba || command -v mamba || command -v conda) ||
    { echo "dev: there is no micromamba, mamba or conda to install the starter's programs with" >&2; return 1; }
  for name in "${!lists[@]}"; do
    [[ -d build/starter/$name ]] || xargs "$client" create --yes --quiet --prefix "$PWD/build/starter/$name" \
      --override-channels --channel conda-forge <<<"${lists[$name]}" >/dev/null
  done
}

# Prints the address and the suite of each of apt's sources for this release, its updates and its security fixes.
release_sources() {
  # shellcheck disable=SC2016 # apt expands it
  apt-get indextargets --no-release-info --format '$(REPO_URI) $(RELEASE)' |
    grep -E " $release_name(-updates|-security)?\$" | sort -u
}

# Prints the address of the Debian mirror that apt is configured with.
debian_mirror() {
  release_sources | awk -v suite="$release_name" '$2 == suite && !found++ { print $1 }'
}
