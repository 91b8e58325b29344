#pragma once

#include "base/text.hpp"

namespace drover {

enum class PackageManager : std::uint8_t { unknown, apt, dnf, zypper };
constexpr std::array<std::string_view, 4> names_of(PackageManager /*unused*/) {
  return {"unknown", "apt", "dnf", "zypper"};
}

/// Detects this host's package manager.
PackageManager find_package_manager();

/// The distribution's package that brings a program. For an unknown package manager, Debian's.
std::string package_of(std::string_view program, PackageManager manager);

/// What a person would type to install the package.
std::string install_advice(std::string_view package, PackageManager manager);

/// A shell script that installs the packages in "$@", asks nothing and removes nothing. Empty for an unknown manager.
std::string_view install_script(PackageManager manager);

}  // namespace drover
