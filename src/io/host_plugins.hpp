#pragma once

namespace drover {

/// Keeps the C library and OpenSSL from loading the modules that the host's nsswitch.conf and openssl.cnf name. Those
/// are built for the host's own libraries, and crash a program that has others linked in. Names are then looked up in
/// /etc/hosts and DNS. Call it first in main.
void ignore_host_plugins();

}  // namespace drover
