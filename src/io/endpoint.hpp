#pragma once

#include "base/stream.hpp"
#include "base/text.hpp"

namespace drover {

struct Endpoint {
  /// A name or an address, without brackets.
  std::string host;
  std::uint16_t port = 0;

  /// Reads `HOST:PORT` and `[IPV6]:PORT`.
  static Result<Endpoint> parse(std::string_view text);
  /// Reads one or more endpoints, with commas between them.
  static Result<std::vector<Endpoint>> parse_list(std::string_view text);
  std::string text() const;
};

bool is_ip_address(const std::string& host);

/// The addresses of a name. It is looked up on a thread of its own.
Task<Result<Strings>> resolve(std::string host);

/// Tries each address of the host in turn.
Task<Result<StreamPtr>> connect_to(Endpoint endpoint);

/// The addresses of this host's interfaces.
Strings local_addresses();

}  // namespace drover
