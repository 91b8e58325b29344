#pragma once

#include "io/http.hpp"

namespace drover {

// A browser opens at most six connections to a host, and cannot upgrade one but to a WebSocket, which takes no
// headers. So any stream of the API can also be had as a WebSocket, with the token among the subprotocols.

bool is_for_socket(const HttpRequest& request);
/// Has `answer` serve the ordinary request that this one stands for. A browser is not told why a handshake has failed,
/// so that always succeeds, and the first message is `{}` or the Status of a refusal.
Task<HttpResponse> answer_over_socket(HttpRequest request, HttpHandler answer);

}  // namespace drover
