#pragma once

#include <cstdint>
#include <string>

#include "base/result.hpp"
#include "model/fields.hpp"

namespace drover {

/// Where a hook is called.
struct HookUrl {
  bool uses_tls = false;
  /// A name or an address, without brackets.
  std::string host;
  std::uint16_t port = 0;
  /// The path and the query, as they are sent.
  std::string target;

  /// Parses a URL. One without a scheme is http.
  static Result<HookUrl> parse(std::string_view text, std::string_view what = "a hook's URL");
};

/// Validates a hook's URL. An empty URL passes.
FieldError check_hook_url(const std::string& url);

/// Whether it is an IP address, in any notation, that reaches only the local link: clouds serve credentials there.
bool is_link_local(const std::string& address);

/// One text for each IP address, whatever its notation: an IPv4 address inside an IPv6 one comes out as IPv4, and a
/// scope is dropped. Empty if it is no IP address.
std::string usual_spelling(const std::string& address);
/// Whether a connection to it, in any notation, stays on this host's loopback. So does one to 0.0.0.0 or to `::`.
bool is_loopback(const std::string& address);

}  // namespace drover
