#pragma once

#include "base/time.hpp"
#include "io/http.hpp"
#include "model/hook_url.hpp"

namespace drover {

struct WebReply {
  int status = 0;
  Pairs headers;
  std::string body;
  /// In place of `body`, if no limit was given for that.
  StreamPtr stream;

  /// The body, or an error that gives the status.
  Result<std::string> accepted() &&;
  /// How long its Retry-After header asks to wait, which it gives in seconds or as a date.
  std::optional<Duration> retry_after(Time now) const;
  /// The path and query of the next page by its Link header, where `target` is that of this page. Empty if there is
  /// none. A host in the link is left out, so that a login never follows it elsewhere.
  Result<std::string> next_page(std::string_view target) const;
};

/// Connects to the URL's host, with TLS if it has https. This is where a caller refuses addresses.
using WebDial = std::function<Task<Result<StreamPtr>>(HookUrl)>;

struct WebRequest {
  std::string url;
  Pairs headers;
  /// Of the reply's body. With none, the body is left to be read as a stream.
  std::optional<std::size_t> limit;
  std::string method = "GET";
  std::string body;
};

/// Follows redirects, but never from https to http. An `authorization` and a body go only to the host that was named.
Task<Result<WebReply>> get_from_web(WebDial dial, WebRequest request);

std::string basic_authorization(std::string_view username, std::string_view password);

}  // namespace drover
