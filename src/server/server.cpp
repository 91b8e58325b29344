#include "server/server.hpp"

#include "api/common/status.hpp"
#include "api/rest/console/sockets.hpp"
#include "api/rest/router.hpp"

namespace drover {

Task<HttpResponse> Server::answer(Result<HttpRequest> request, Peer peer) {
  if (!request) co_return error_response(request.error());
  if (is_for_socket(*request) && !docker::is_for_docker(*request))
    co_return co_await answer_over_socket(std::move(*request),
                                          [&](Result<HttpRequest> plain) { return answer(std::move(plain), peer); });
  const bool is_for_docker = docker::is_for_docker(*request);
  const auto refusal = is_for_docker ? docker::error_reply : error_response;
  Result<HttpResponse> response =
      co_await (is_for_docker ? docker_.answer(std::move(*request), std::move(peer))
                              : route_rest_request(cluster_, backends_, std::move(*request), std::move(peer)));
  Result<> sure = co_await cluster_.durable();
  // A node that hears of its removal takes its containers down, so that must not come from a server that was replaced.
  if (sure && !response && response.error().code == Code::expired) sure = co_await cluster_.confirm();
  if (!sure) co_return refusal(sure.error());
  co_return response ? std::move(*response) : refusal(response.error());
}

}  // namespace drover
