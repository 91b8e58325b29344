#include "server/front.hpp"

#include "api/common/status.hpp"
#include "base/log.hpp"
#include "base/relay.hpp"
#include "io/turn_meter.hpp"

namespace drover {
namespace {

/// No node can have this name.
constexpr std::string_view server_name = "Drover server";
constexpr std::string_view peer_header = "x-drover-peer";
/// Long enough for an election. An agent had better try another server.
constexpr Duration client_patience = 6s;
constexpr Duration agent_patience = 1500ms;

Error leader_changed() { return {Code::unavailable, "the leader changed, so a change may or may not have been made"}; }

Peer peer_with(const std::optional<CertificateFacts>& shown) {
  if (!shown) return {Peer::Is::stranger};
  if (shown->name.starts_with(user_name_prefix))
    return {Peer::Is::user, "", shown->name.substr(user_name_prefix.size())};
  return {Peer::Is::node, shown->name, shown->key_fingerprint};
}

HttpRequest for_leader(HttpRequest request, const Peer& peer) {
  std::erase_if(request.headers, [](const auto& header) {
    return header.first == peer_header || header.first == "content-length" || header.first == "transfer-encoding" ||
           header.first == "expect";
  });
  request.headers.emplace_back(peer_header, peer.text());
  // The reply to a HEAD names a length that never comes.
  if (request.method == "HEAD") request.method = "GET";
  if (request.method == "GET") request.body.clear();
  return request;
}

Task<Result<HttpResponse>> send_to_leader(StreamPtr connection, HttpRequest request) {
  CO_TRY_LET(response, co_await send_request(std::move(connection), std::move(request)));
  co_return co_await for_relaying(std::move(response));
}

}  // namespace

void Front::change_route() {
  ++route_;
  route_changed_.notify();
}

void Front::lead(std::shared_ptr<Term> term) {
  term_ = std::move(term);
  leader_.reset();
  change_route();
}

void Front::follow(std::shared_ptr<Term> term, const Election::Leader& leader) {
  term_ = std::move(term);
  if (leader_ && leader_->term == leader.term) return;
  leader_ = leader;
  change_route();
}

void Front::go_leaderless(std::string why) {
  // So that it can still tell TLS clients what is wrong.
  (void)tls();
  why_leaderless_ = std::move(why);
  term_.reset();
  leader_.reset();
  change_route();
}

bool Front::leads() const { return term_ && term_->server && (!term_->election || term_->election->seems_to_lead()); }

Task<> Front::until_route_leaves(std::uint64_t route) {
  while (route_ == route) co_await route_changed_.wait();
}

StreamPtr Front::while_route_lasts(StreamPtr stream, std::uint64_t route, std::shared_ptr<Term> term) {
  return interruptible(
      std::move(stream), [this, route, kept = std::move(term)] { return until_route_leaves(route); }, leader_changed());
}

Result<Tls> Front::tls() {
  if (term_ && !term_->cluster->identity().pin.empty() && term_->cluster->identity().trusted() != authorities_) {
    const Identity& cluster = term_->cluster->identity();
    // The key is never stored, so the certificate ends with the process whatever its dates say.
    const std::string key = make_private_key();
    const CertificateRequest request{std::string(server_name), public_key_of(key).value(), loop_.now(),
                                     authority_lifetime, hosts_};
    TRY_LET(certificate, issue_certificate(cluster.authority, request));
    const std::string chain = certificate + cluster.authority.certificate;
    // kubectl and docker look only at the first certificate, and know only the old authority when a rotation begins.
    TRY_LET(of_former, cluster.is_rotating() ? issue_certificate(cluster.former, request) : "");
    TRY_LET(serving, Tls::with({{of_former + cluster.former.certificate + chain, key}, cluster.trusted()}));
    TRY_LET(relaying, Tls::with({{chain, key}, "", cluster.pin}));
    std::tie(serving_, relaying_, authorities_) = std::tuple(serving, relaying, cluster.trusted());
  }
  if (authorities_.empty()) return fail(Code::unavailable, "this server has not read the store yet");
  return serving_;
}

Task<Result<json::object>> Front::ask_leader(std::string route, std::string body) {
  HttpRequest request{"POST",
                      fmt::format("/apis/{}/v1/{}", drover_group, route),
                      {},
                      {{"content-type", "application/json"}},
                      std::move(body)};
  const HttpResponse response = co_await dispatch(std::move(request), Peer(), Hop::first);
  CO_TRY_LET(reply, parse_json_object(response.body));
  if (response.status >= 400) co_return Failure(error_from_status(reply));
  co_return std::move(reply);
}

Task<Result<>> Front::serve_recovery(const HttpRequest& request, const Peer& peer, Hop hop) {
  // With no store to read, no token can be checked.
  if (hop != Hop::first || peer.is != Peer::Is::local || !request.headers.get("authorization").empty())
    co_return fail(Code::forbidden,
                   "run this on the host of a server that is left, with that server's socket and no token");
  CO_TRY(check_same_site(request));
  if (request.method != "POST") co_return fail(Code::not_allowed, "it takes only POST");
  co_return co_await recover_();
}

Task<HttpResponse> Front::answer_here(HttpRequest request, Peer peer) {
  const std::shared_ptr<Term> term = term_;
  const std::uint64_t route = route_;
  HttpResponse response = co_await term->server->answer(std::move(request), std::move(peer));
  if (response.stream && term->may_end) response.stream = while_route_lasts(std::move(response.stream), route, term);
  co_return std::move(response);
}

Task<Result<HttpResponse>> Front::relay(HttpRequest request, Peer peer, std::string leader) {
  const std::uint64_t route = route_;
  CO_TRY(tls());
  if (leader.empty()) co_return fail(Code::unavailable, "the leader was started without --listen");
  CO_TRY_LET(address, Endpoint::parse(leader));
  CO_TRY_LET(connection, co_await unless(until_route_leaves(route), leader_changed(),
                                         with_timeout(2s, relaying_.connect(address))));
  const bool can_be_repeated = request.method == "GET" || request.method == "HEAD";
  Result<HttpResponse> response =
      co_await unless(until_route_leaves(route), leader_changed(),
                      send_to_leader(std::move(connection), for_leader(std::move(request), peer)));
  if (!response && can_be_repeated) co_return response;
  if (!response)
    co_return error_response(
        {Code::unavailable,
         "the leader did not answer, so a change may or may not have been made: " + response.error().message});
  if (response->stream) response->stream = while_route_lasts(std::move(response->stream), route, nullptr);
  co_return response;
}

Task<Result<HttpResponse>> Front::serve_metrics(const HttpRequest& request, const Peer& peer) const {
  const std::shared_ptr<Term> term = term_;
  if (!term) co_return fail(Code::unavailable, "{}", why_leaderless_);
  CO_TRY_LET(caller, identify(*term->cluster, request, peer));
  CO_TRY(authorize(caller, Verb::read, Workload::info(), "", ""));
  if (request.method != "GET") co_return fail(Code::not_allowed, "/metrics takes only GET");
  const std::string asked = request.query.get("window");
  const Duration window = asked.empty() ? 1min : parse_duration(asked).value_or(0s);
  if (window <= 0s || window > TurnMeter::memory)
    co_return fail(Code::bad_request, "window must be a duration of up to 1h, not {}", quote(asked));
  co_return co_await metrics_.page(*term->cluster, caller, leads() ? &term->server->journal() : nullptr, window);
}

Task<HttpResponse> Front::answer(Result<HttpRequest> request, Result<Peer> peer, Hop hop) {
  const auto began = std::chrono::steady_clock::now();
  const std::string_view api = request && docker::is_for_docker(*request) ? "docker" : "resources";
  const std::string method = request ? request->method : "";
  const std::string path = request ? request->path : "";
  HttpResponse response = co_await dispatch(std::move(request), std::move(peer), hop);
  const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - began;
  if (hop == Hop::first) metrics_.count_request(api, method, response.status, taken);
  if (log::shows(log::Level::debug))
    log::write(log::Level::debug, "answered",
               {{"method", method},
                {"path", path},
                {"status", std::to_string(response.status)},
                {"seconds", fmt::format("{:.4f}", taken.count())}});
  co_return std::move(response);
}

Task<HttpResponse> Front::dispatch(Result<HttpRequest> request, Result<Peer> peer, Hop hop) {
  if (!request || !peer) co_return error_response(request ? peer.error() : request.error());
  // These are about this server, whoever leads.
  if (request->path == "/livez") co_return all_is_well();
  if (request->path == "/metrics") {
    Result<HttpResponse> page = co_await serve_metrics(*request, *peer);
    co_return page ? std::move(*page) : error_response(page.error());
  }
  if (request->path == "/apis/drover.dev/v1/recover") {
    const Result<> recovered = co_await serve_recovery(*request, *peer, hop);
    co_return recovered ? json_response("{}") : error_response(recovered.error());
  }
  if (hop == Hop::relayed) peer = Peer::parse(request->headers.get(peer_header));
  const Duration deadline =
      loop_.uptime() + (request->headers.get("upgrade") == wire::agent_protocol ? agent_patience : client_patience);
  std::string why;
  do {
    if (leads()) co_return co_await answer_here(std::move(*request), std::move(*peer));
    why = term_ ? "this server is not sure who leads" : why_leaderless_;
    if (leader_ && hop == Hop::first) {
      Result<HttpResponse> response = co_await relay(*request, *peer, leader_->address);
      if (response) co_return std::move(*response);
      why = "cannot reach the leader: " + response.error().message;
    }
    co_await route_changed_.wait_for(200ms);
  } while (loop_.uptime() < deadline);
  HttpResponse refusal = error_response(
      {Code::unavailable, "the cluster has no leader that this server can use, so nothing was changed: " + why});
  refusal.headers.emplace_back("retry-after", "1");
  co_return std::move(refusal);
}

Task<> Front::serve_local(StreamPtr connection) {
  return serve_connection(
      std::move(connection),
      [this](Result<HttpRequest> request) { return answer(std::move(request), Peer(), Hop::first); },
      {docker::has_upload, {}, &transfers_});
}

Task<> Front::serve_docker(StreamPtr connection) {
  return serve_connection(std::move(connection),
                          [this](Result<HttpRequest> request) {
                            if (request) docker::address_to_docker(*request);
                            return answer(std::move(request), Peer(), Hop::first);
                          },
                          {docker::has_upload, {}, &transfers_});
}

Task<> Front::serve_remote(StreamPtr connection) {
  const Result<Tls> context = tls();
  if (!context) co_return;
  Result<TlsConnection> secured = co_await context->accept(std::move(connection));
  if (!secured) co_return;
  const Result<Peer> peer = secured->peer.map(peer_with);
  const Hop hop = peer && peer->node == server_name ? Hop::relayed : Hop::first;
  co_await serve_connection(std::move(secured->stream),
                            [&](Result<HttpRequest> request) {
                              if (request && peer && peer->is == Peer::Is::user) docker::address_to_docker(*request);
                              return answer(std::move(request), peer, hop);
                            },
                            {docker::has_upload,
                             [&](const HttpRequest& request) -> Result<> {
                               TRY(peer);
                               if (hop == Hop::relayed || !term_) return {};
                               TRY(identify(*term_->cluster, request, *peer));
                               return {};
                             },
                             &transfers_});
}

Task<> Front::serve_own_agent(StreamPtr connection, Peer peer) {
  if (leads()) {
    // The wrapper holds no reference to the term, which owns the session.
    if (term_->may_end) connection = while_route_lasts(std::move(connection), route_, nullptr);
    co_return term_->server->accept_agent(std::move(connection), std::move(peer));
  }
  HttpRequest request{
      "POST", fmt::format("/apis/{}/v1/agent", drover_group), {}, upgrade_headers(wire::agent_protocol)};
  const HttpResponse response = co_await answer(std::move(request), std::move(peer), Hop::first);
  if (response.status == 101) co_return co_await splice(*connection, *response.stream);
  const json::value status = parse_json(response.body).value_or(nullptr);
  (void)co_await connection->write(wire::encode_message(wire::Refusal{Peek(status)["message"].text()}));
}

}  // namespace drover
