#include "server/server.hpp"

#include "api/common/snapshots.hpp"
#include "api/common/status.hpp"
#include "api/rest/actions/attach.hpp"
#include "api/rest/actions/catalogs.hpp"
#include "api/rest/actions/kept_logs.hpp"
#include "api/rest/actions/membership.hpp"
#include "api/rest/actions/operations.hpp"
#include "api/rest/actions/steering.hpp"
#include "api/rest/actions/takeover.hpp"
#include "api/rest/actions/volume_data.hpp"
#include "api/rest/console/files.hpp"
#include "api/rest/objects/applying.hpp"
#include "api/rest/objects/changing.hpp"
#include "api/rest/objects/discovery.hpp"
#include "api/rest/objects/reads.hpp"
#include "api/rest/objects/writes.hpp"
#include "api/rest/views/fleet.hpp"
#include "api/rest/views/traefik.hpp"
#include "api/rest/views/usage.hpp"
#include "base/relay.hpp"
#include "dispatcher/membership.hpp"
#include "model/definition.hpp"

namespace drover {
namespace {

/// Fills in what the path names. False if it names no resource.
bool read_path(std::span<const std::string> path, Call& call) {
  const std::size_t prefix = !path.empty() && path[0] == "api" ? 2 : 3;
  if (path.size() <= prefix || (path[0] != "api" && path[0] != "apis")) return false;
  const std::string api_version = prefix == 2 ? path[1] : qualified(path[1], path[2]);
  path = path.subspan(prefix);
  if (path.size() > 2 && path[0] == "namespaces") {
    call.ns = path[1];
    path = path.subspan(2);
  }
  call.kind = call.cluster.kinds().at_path(api_version, path[0]);
  call.api_version = api_version;
  if (path.size() > 1) call.name = path[1];
  if (path.size() > 2) call.subresource = path[2];
  if (call.kind == nullptr || path.size() > 3 || (!call.ns.empty() && check_short_name(call.ns))) return false;
  return call.kind->namespaced ? !call.ns.empty() || call.name.empty() : call.ns.empty();
}

/// The same for `/apis/drover.dev/v1/namespaces/NS/keptlogs[/ID]`, which is no kind.
bool read_kept_log_path(const Strings& path, Call& call) {
  if ((path.size() != 6 && path.size() != 7) || path[5] != "keptlogs" ||
      Strings(path.begin(), path.begin() + 4) != Strings{"apis", std::string(drover_group), "v1", "namespaces"})
    return false;
  call.ns = path[4];
  if (path.size() == 7) call.name = path[6];
  return true;
}

Failure refuse_method(const HttpRequest& request) {
  return fail(Code::not_allowed, "{} does not take {}", quote(request.path), quote(request.method));
}

Failure refuse_path(const HttpRequest& request) {
  return fail(Code::not_found, "nothing is served at {}", quote(request.path));
}

/// The one method that a subresource takes, or nothing if the kind has no such thing.
std::string_view method_of_subresource(const Call& call) {
  static const NameMap<std::string_view> methods{
      {"workloads/plan", "GET"},    {"workloads/restart", "POST"},   {"stacks/restart", "POST"},
      {"replicas/log", "GET"},      {"replicas/exec", "POST"},       {"volumes/export", "GET"},
      {"volumes/import", "POST"},   {"volumes/rebind", "POST"},      {"workloads/extend", "POST"},
      {"batches/extend", "POST"},   {"replicas/extend", "POST"},     {"workloads/undo", "POST"},
      {"workloads/pause", "POST"},  {"workloads/resume", "POST"},    {"workloads/promote", "POST"},
      {"workloads/remove", "POST"}, {"autoscalers/decision", "GET"}, {"catalogs/refresh", "POST"},
      {"stacks/install", "POST"},   {"stacks/reconfigure", "POST"},  {"stacks/upgrade", "POST"},
      {"stacks/stop", "POST"},      {"stacks/start", "POST"},        {"replicas/portforward", "POST"},
      {"volumes/survey", "POST"},   {"volumes/update", "POST"},      {"volumes/erase", "POST"},
      {"volumes/discard", "POST"},  {"nodes/engine", "POST"}};
  const std::string_view* method = lookup(methods, qualified(call.kind->plural, call.subresource));
  return method == nullptr || call.kind->group != drover_group ? "" : *method;
}

/// Whether the subresource is a part of the object, which is read and written as that is.
bool is_view(const Call& call) {
  const KindVersion* version = custom_version(*call.kind, call.api_version);
  return call.subresource == "scale"
             ? scale_paths_of(*call.kind, call.api_version) != nullptr
             : call.subresource == "status" && version != nullptr && version->subresources.status;
}

bool is_change(const Call& call) {
  const std::string& method = call.request.method;
  if (!call.name.empty()) return is_among(method, "PUT PATCH") || (method == "DELETE" && call.subresource.empty());
  return call.kind->namespaced != call.ns.empty() &&
         (method == "POST" || (method == "DELETE" && call.kind->definition));
}

Task<HttpResponse> serve_object(const Call& call) {
  Result<HttpResponse> response = refuse_method(call.request);
  if (call.request.method == "GET") response = co_await (call.name.empty() ? serve_list(call) : serve_get(call));
  if (is_change(call)) response = co_await serve_change(call);
  co_return response ? std::move(*response) : refusal_about(*call.kind, call.name, response.error());
}

Task<Result<HttpResponse>> serve_workload_action(const Call& call) {
  if (call.subresource != "plan" && !call.is_dry_run().value_or(false)) co_return serve_steering(call);
  co_return co_await read_on_snapshot(call.cluster, call.caller, call.request.body.size(), [&] {
    return call.subresource == "plan" ? serve_plan(call) : serve_steering(call);
  });
}

/// The console asks again and again, and mostly to hear that nothing has changed.
Task<Result<HttpResponse>> report_fleet(const Call& call) {
  const State& state = call.cluster.state();
  const bool is_unchanged = call.request.query.get("resourceVersion") == std::to_string(call.cluster.revision());
  const std::size_t objects = state.count(Replica::info()) + state.count(Node::info()) + state.count(Workload::info());
  return report_on(call.cluster, call.caller, is_unchanged ? 0 : objects, [&] { return serve_fleet(call); });
}

Task<Result<HttpResponse>> report_traefik(const Call& call) {
  // A route with a certificate costs as much as this many other objects.
  constexpr std::size_t cost_of_a_service = 50;
  return report_on(call.cluster, call.caller, call.cluster.state().count(Service::info()) * cost_of_a_service,
                   [&] { return serve_traefik(call); });
}

}  // namespace

Result<HttpResponse> Server::serve_agent(const Call& call) {
  TRY(call.expect_upgrade(wire::agent_protocol));
  TRY(check_agent(cluster_.state(), call.peer));
  auto [near, far] = make_pipe();
  nodes_.accept(std::move(far), call.peer);
  return upgrade_response(wire::agent_protocol, std::move(near));
}

Result<HttpResponse> Server::serve_decision(const Call& call) const {
  TRY(call.allow_only({}));
  TRY_LET(autoscaler, call.target());
  const Decision* decision = autoscalers_.last_decision(*autoscaler);
  return json_response(decision == nullptr ? "{}" : encode(*decision));
}

Task<std::optional<Result<HttpResponse>>> Server::serve_long_operation(std::string_view name, const Call& call) {
  const bool writes = is_among(name, "apply leave rebalance");
  if (!writes && !is_among(name, "usage fleet traefik offers backup")) co_return std::nullopt;
  if (call.request.method != (writes ? "POST" : "GET")) co_return refuse_method(call.request);
  if (name == "apply") co_return co_await serve_apply(call, nodes_);
  if (name == "leave") co_return co_await serve_leave(call, nodes_);
  if (name == "rebalance") co_return co_await serve_rebalance(call);
  if (name == "usage") co_return co_await serve_usage(call, nodes_);
  if (name == "fleet") co_return co_await report_fleet(call);
  if (name == "traefik") co_return co_await report_traefik(call);
  if (name == "backup") co_return co_await serve_backup(call);
  co_return co_await report_on(cluster_, call.caller, cluster_.state().count(CatalogEntry::info()),
                               [&] { return serve_offers(call); });
}

std::optional<Result<HttpResponse>> Server::serve_operation(std::string_view name, const Call& call) {
  const auto by = [&](std::string_view method, auto serve) {
    return call.request.method == method ? serve() : refuse_method(call.request);
  };
  if (name == "self") return by("GET", [&] { return serve_self(call, settings_.addresses); });
  if (name == "join") return by("POST", [&] { return serve_join(call, settings_.certificate_lifetime); });
  if (name == "agent") return by("POST", [&] { return serve_agent(call); });
  if (name == "certificate") return by("POST", [&] { return serve_certificate(call); });
  if (name == "signin") return by("POST", [&] { return sign_ins_.serve_link(call); });
  if (name == "signout") return by("POST", [&] { return serve_sign_out(call); });
  if (name == "restore") return by("POST", [&] { return serve_restore(call, tasks_); });
  return std::nullopt;
}

Task<Result<HttpResponse>> Server::serve_resource(const Call& call) {
  CO_TRY(
      authorize(call.caller, call.request.method == "GET" ? Verb::read : Verb::write, *call.kind, call.ns, call.name));
  if (const ObjectPtr current =
          call.request.method == "GET" ? nullptr : cluster_.state().find(*call.kind, call.ns, call.name))
    CO_TRY(check_may_change(call.caller, *current));
  if (call.subresource.empty() || is_view(call)) co_return co_await serve_object(call);
  const std::string_view method = method_of_subresource(call);
  if (method != call.request.method) co_return method.empty() ? refuse_path(call.request) : refuse_method(call.request);
  // These name each file of a seeded folder, and the number of those has a limit of its own.
  const bool names_files = call.kind == &Volume::info() && call.request.body.size() <= 4 * largest_object;
  if (!names_files) CO_TRY(expect_small_body(call.request));
  if (call.subresource == "restart") co_return serve_restart(call);
  if (call.subresource == "extend") co_return serve_extend(call);
  if (call.kind == &Workload::info()) co_return co_await serve_workload_action(call);
  if (call.kind == &Catalog::info()) co_return co_await serve_refresh(call, catalogs_);
  if (is_among(call.subresource, "stop start")) co_return co_await serve_stop_or_start(call);
  if (call.kind == &Stack::info()) co_return co_await serve_install(call, nodes_);
  if (call.kind == &Autoscaler::info()) co_return serve_decision(call);
  if (call.kind == &Node::info()) co_return co_await serve_node_engine(call, nodes_);
  co_return co_await (call.kind == &Volume::info() ? serve_volume_data(call, nodes_) : serve_attach(call, nodes_));
}

Task<> Server::until_revoked(Caller caller) {
  while (true) {
    const auto* token = cluster_.state().get<Token>("", caller.token);
    const Time now = cluster_.loop().now();
    if (token == nullptr || token->meta.uid != caller.token_uid || token->has_expired(now)) co_return;
    co_await cluster_.history().wait_for(
        token->status.expires == Time() ? 1h : std::min<Duration>(token->status.expires - now, 1h));
  }
}

Task<Result<HttpResponse>> Server::route(HttpRequest request, Peer peer) {
  const Strings path = path_segments(request.path);
  if (path == Strings{"healthz"}) co_return all_is_well();
  if (path == Strings{"readyz"}) co_return cluster_.check_store().map(all_is_well);
  if (std::optional<HttpResponse> file = serve_console_file(request)) co_return std::move(*file);
  CO_TRY(check_same_site(request));
  const bool opens_session = path == Strings{"console", "session"} && request.method == "POST";
  if (opens_session || docker::is_for_docker(request)) CO_TRY(expect_small_body(request));
  if (opens_session) co_return sign_ins_.serve_session({cluster_, std::move(request)});
  CO_TRY_LET(caller, identify(cluster_, request, peer));
  if (docker::is_for_docker(request))
    co_return while_token_lasts(co_await docker_.answer(std::move(request), caller), caller);
  Call call{cluster_, std::move(request), std::move(peer), caller};
  if (path.size() == 4 && path[0] == "apis" && path[1] == drover_group && path[2] == "v1") {
    if (path[3] != "apply") CO_TRY(expect_small_body(call.request));
    if (auto reply = co_await serve_long_operation(path[3], call)) co_return std::move(*reply);
    if (std::optional<Result<HttpResponse>> reply = serve_operation(path[3], call)) co_return std::move(*reply);
  }
  if (read_kept_log_path(path, call)) {
    if (call.request.method != "GET") co_return refuse_method(call.request);
    co_return while_token_lasts(co_await serve_kept_logs(call, nodes_), caller);
  }
  // kubectl asks for this before it applies a List, and is content with nothing.
  if (path == Strings{"openapi", "v2"}) co_return HttpResponse{200, {{"content-type", "application/octet-stream"}}};
  if (!read_path(path, call)) {
    const std::optional<json::object> document = discover(cluster_.kinds(), path);
    if (!document) co_return refuse_path(call.request);
    if (call.request.method != "GET") co_return refuse_method(call.request);
    co_return json_response(to_json(*document));
  }
  co_return while_token_lasts(co_await serve_resource(call), caller);
}

Result<HttpResponse> Server::while_token_lasts(Result<HttpResponse> response, const Caller& caller) {
  if (response && response->stream && !caller.token_uid.empty())
    response->stream = interruptible(std::move(response->stream), [this, caller] { return until_revoked(caller); },
                                     {Code::unauthorized, "the token is no longer good"});
  return response;
}

Task<HttpResponse> Server::answer(Result<HttpRequest> request, Peer peer) {
  if (!request) co_return error_response(request.error());
  const auto refusal = docker::is_for_docker(*request) ? docker::error_reply : error_response;
  Result<HttpResponse> response = co_await route(std::move(*request), std::move(peer));
  Result<> sure = co_await cluster_.durable();
  // A node that hears of its removal takes its containers down, so that must not come from a server that was replaced.
  if (sure && !response && response.error().code == Code::expired) sure = co_await cluster_.confirm();
  if (!sure) co_return refusal(sure.error());
  co_return response ? std::move(*response) : refusal(response.error());
}

}  // namespace drover
