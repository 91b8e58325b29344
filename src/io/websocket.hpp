#pragma once

#include "io/http.hpp"

namespace drover {

/// Whether the request opens a WebSocket, and offers this subprotocol.
bool opens_websocket(const HttpRequest& request, std::string_view subprotocol);
Strings subprotocols_of(const HttpRequest& request);

/// Accepts such a request. The client gets `greeting` as a text message, and then what `bytes` gives as binary ones.
/// The payloads of its own messages are written to `bytes`, if that `takes_input`. Without `bytes` the socket closes
/// after the greeting.
HttpResponse accept_websocket(const HttpRequest& request, std::string_view subprotocol, std::string_view greeting,
                              StreamPtr bytes, bool takes_input);

}  // namespace drover
