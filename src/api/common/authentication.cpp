#include "api/common/authentication.hpp"

#include "base/relay.hpp"
#include "cluster/access/users.hpp"
#include "cluster/admission.hpp"

namespace drover {
namespace {

Task<> until_revoked(Cluster& cluster, Caller caller) {
  while (true) {
    const auto* token = cluster.state().get<Token>("", caller.token);
    const Time now = cluster.loop().now();
    if (token == nullptr || !check_rights_stand(cluster.state(), caller, now)) co_return;
    co_await cluster.history().wait_for(
        token->status.expires == Time() ? 1h : std::min<Duration>(token->status.expires - now, 1h));
  }
}

}  // namespace

Result<Caller> identify(const Cluster& cluster, const HttpRequest& request, const Peer& peer) {
  const std::string header = request.headers.get("authorization");
  if (const auto words = cut(header, ' '); words && lowercase(words->first) == "bearer")
    return authenticate(cluster.state(), words->second, cluster.loop().now());
  if (peer.is == Peer::Is::user) return authenticate_by_token_uid(cluster.state(), peer.key, cluster.loop().now());
  if (header.empty() && peer.is == Peer::Is::local) return Caller();
  if (header.empty() && peer.is != Peer::Is::stranger) return Caller{Role::node, "", peer.node};
  return fail(Code::unauthorized, "send a token, as Authorization: Bearer TOKEN");
}

Result<> check_same_site(const HttpRequest& request) {
  const std::string site = request.headers.get("sec-fetch-site");
  const std::string origin = request.headers.get("origin");
  const bool is_own = site.empty() ? origin.empty() || origin.ends_with("://" + request.headers.get("host"))
                                   : is_among(site, "same-origin none");
  return is_own ? Result<>() : fail(Code::forbidden, "a request from another site's page is refused");
}

Result<> expect_small_body(const HttpRequest& request) {
  if (request.body.size() <= largest_object) return {};
  return fail(Code::too_large, "the body of this request is larger than the limit of {} MiB", largest_object >> 20U);
}

Result<HttpResponse> while_token_lasts(Cluster& cluster, const Caller& caller, Result<HttpResponse> response) {
  if (response && response->stream && !caller.token_uid.empty())
    response->stream =
        interruptible(std::move(response->stream), [&cluster, caller] { return until_revoked(cluster, caller); },
                      {Code::unauthorized, "the token is no longer good"});
  return response;
}

}  // namespace drover
