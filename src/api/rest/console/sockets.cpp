#include "api/rest/console/sockets.hpp"

#include "api/rest/actions/attach.hpp"
#include "io/websocket.hpp"

namespace drover {
namespace {

constexpr std::string_view socket_protocol = "drover.v1";
constexpr std::string_view token_protocol_start = "bearer.";

HttpRequest ordinary_request_for(const HttpRequest& handshake) {
  HttpRequest request = handshake;
  std::erase_if(request.headers, [](const auto& header) { return header.first == "upgrade"; });
  for (const std::string& offered : subprotocols_of(handshake)) {
    if (offered.starts_with(token_protocol_start))
      request.headers.emplace_back("authorization", "Bearer " + offered.substr(token_protocol_start.size()));
  }
  // The parts are apis, the group, the version, namespaces and one of them, the kind, the name and the action.
  if (const Strings parts = path_segments(request.path); parts.size() == 8 && is_among(parts.back(), "exec attach")) {
    request.method = "POST";
    request.headers.emplace_back("upgrade", exec_protocol);
  }
  return request;
}
}  // namespace

bool is_for_socket(const HttpRequest& request) { return opens_websocket(request, socket_protocol); }

Task<HttpResponse> answer_over_socket(HttpRequest request, HttpHandler answer) {
  HttpResponse response = co_await answer(ordinary_request_for(request));
  co_return accept_websocket(request, socket_protocol, response.stream ? "{}" : response.body,
                             std::move(response.stream), response.status == 101);
}

}  // namespace drover
