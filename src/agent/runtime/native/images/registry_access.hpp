#pragma once

#include "web/registry.hpp"

namespace drover {

/// How a native node reaches registries.
struct RegistryAccess {
  /// Those that may have no TLS, or a certificate that cannot be checked.
  Strings insecure;
  /// Each has a folder for a registry's HOST[:PORT], with its authorities in *.crt, and perhaps a client's
  /// certificate and key in *.cert and *.key.
  Strings certificate_folders{"/etc/drover/certs.d", "/etc/docker/certs.d"};

  /// It goes through the proxy in HTTPS_PROXY, unless NO_PROXY names the host.
  Registry registry_at(const std::string& host, RegistryLogin login) const;
};

/// Whether a NO_PROXY list has the host: by its name, a domain that it is in, a range of addresses, or `*`.
bool is_exempt_from_proxy(std::string_view list, const std::string& host);

}  // namespace drover
