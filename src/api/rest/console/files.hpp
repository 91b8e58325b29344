#pragma once

#include "io/http.hpp"

namespace drover {

/// For a GET of `/`, or of anything under `/console`. They hold nothing of the cluster, so they need no token.
std::optional<HttpResponse> serve_console_file(const HttpRequest& request);

}  // namespace drover
