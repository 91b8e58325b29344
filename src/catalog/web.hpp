#pragma once

#include "cluster/access/outbound.hpp"
#include "io/http.hpp"

namespace drover::catalog {

struct WebReply {
  int status = 0;
  Pairs headers;
  std::string body;

  /// The body, or an error that gives the status.
  Result<std::string> accepted() &&;
  /// How long its Retry-After header asks to wait, which it gives in seconds or as a date.
  std::optional<Duration> retry_after(Time now) const;
  /// The path and query of the next page by its Link header, where `target` is that of this page. Empty if there is
  /// none. A host in the link is left out, so that a login never follows it elsewhere.
  Result<std::string> next_page(std::string_view target) const;
};

/// Follows redirects, but never from https to http. An `authorization` goes only to the host that was named.
Task<Result<WebReply>> get_from_web(std::string url, AddressGuard guard, Pairs headers, std::size_t limit,
                                    std::string method = "GET");

std::string basic_authorization(std::string_view username, std::string_view password);

}  // namespace drover::catalog
