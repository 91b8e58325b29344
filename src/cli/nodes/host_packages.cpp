#include "cli/nodes/host_packages.hpp"

#include <algorithm>
#include <array>

#include "io/child.hpp"
#include "model/fields.hpp"

namespace drover {
namespace {

struct PackageNames {
  std::string_view program;
  std::string_view apt;
  std::string_view dnf;
  std::string_view zypper;
};

/// Any other program comes in a package of its own name.
constexpr std::array<PackageNames, 8> package_names{{
    {"dockerd", "docker.io", "moby-engine", "docker"},
    {"apparmor_parser", "apparmor", "apparmor-parser", "apparmor-parser"},
    {"ip", "iproute2", "iproute", "iproute2"},
    {"nft", "nftables", "nftables", "nftables"},
    {"iptables", "iptables", "iptables-nft", "iptables"},
    {"dnsmasq", "dnsmasq-base", "dnsmasq", "dnsmasq"},
    {"conntrack", "conntrack", "conntrack-tools", "conntrack-tools"},
    {"wg", "wireguard-tools", "wireguard-tools", "wireguard-tools"},
}};

}  // namespace

PackageManager find_package_manager() {
  // SUSE has an apt-get that only wraps zypper, and Debian packages the other two.
  if (has_program("apt-get") && has_program("dpkg")) return PackageManager::apt;
  if (has_program("zypper")) return PackageManager::zypper;
  return has_program("dnf") ? PackageManager::dnf : PackageManager::unknown;
}

std::string package_of(std::string_view program, PackageManager manager) {
  const auto* names = std::ranges::find(package_names, program, &PackageNames::program);
  if (names == package_names.end()) return std::string(program);
  if (manager == PackageManager::dnf) return std::string(names->dnf);
  return std::string(manager == PackageManager::zypper ? names->zypper : names->apt);
}

std::string install_advice(std::string_view package, PackageManager manager) {
  if (manager == PackageManager::unknown) return fmt::format("install the like of Debian's {}", package);
  return fmt::format("{} install {}", manager == PackageManager::apt ? "apt-get" : name_of(manager), package);
}

std::string_view install_script(PackageManager manager) {
  switch (manager) {
    case PackageManager::apt:
      // needrestart would restart the engine. One broken source fails the update, and may not matter. A new host is
      // often busy with its own upgrades. wireguard-tools recommends a kernel, so nothing recommended is installed,
      // except what the engine is of little use without.
      return R"(export DEBIAN_FRONTEND=noninteractive NEEDRESTART_MODE=l;
                apt-get update -qq || true;
                case " $* " in *" docker.io "*)
                  set -- "$@" apparmor ca-certificates $(apt-cache pkgnames docker-cli | grep -x docker-cli);;
                  *" conmon "*) set -- "$@" ca-certificates;;
                esac;
                apt-get install -y -qq --no-install-recommends --no-remove -o DPkg::Lock::Timeout=300 "$@")";
    case PackageManager::dnf:
      return R"(dnf install -y -q "$@")";
    case PackageManager::zypper:
      return R"(zypper --non-interactive --quiet install "$@")";
    case PackageManager::unknown:
      break;
  }
  return "";
}

}  // namespace drover
