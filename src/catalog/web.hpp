#pragma once

#include "cluster/outbound.hpp"
#include "io/http.hpp"

namespace drover::catalog {

struct WebReply {
  int status = 0;
  Pairs headers;
  std::string body;

  /// Its body, or an error that gives its status.
  Result<std::string> accepted() &&;
};

/// Follows redirects, but never from https to http. An `authorization` goes only to the host that was named.
Task<Result<WebReply>> get_from_web(std::string url, AddressGuard guard, Pairs headers, std::size_t limit);

std::string basic_authorization(std::string_view username, std::string_view password);

}  // namespace drover::catalog
