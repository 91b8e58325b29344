#include "api/docker/api.hpp"

#include <algorithm>

#include "api/common/audit_notes.hpp"
#include "api/common/authentication.hpp"
#include "api/docker/auditing.hpp"
#include "api/docker/containers/compose_guard.hpp"
#include "api/docker/containers/lookup.hpp"
#include "api/docker/routes.hpp"

namespace drover::docker {
namespace {

/// What a route asks of the caller's role, beyond reading. A handler checks what depends on the request: the namespace
/// of the container or the network that it names, and options that reach a host.
struct Permission {
  /// If set, the caller must be allowed to change this kind in its namespace.
  const Kind& (*changes)() = nullptr;
  /// If set, the caller must be an admin. A refusal says that it may not do this.
  std::string_view admin_action;
};

constexpr Permission may_read{};
/// The handler decides, by what the request names.
constexpr Permission by_request{};
template <class T>
constexpr Permission may_change{T::info};
constexpr Permission admin_to(std::string_view action) { return {nullptr, action}; }

struct Route {
  std::string_view methods;
  /// A star stands for the subject, which may have slashes in it.
  std::string_view path;
  Permission permission;
  Reply (*serve)(Call&);
  /// Keeps Compose from changing a project that `drover apply` manages.
  Result<> (*compose_guard)(const Call&) = nullptr;
};

constexpr std::array routes{
    Route{"GET HEAD", "_ping", may_read, ping},
    Route{"GET", "version", may_read, show_version},
    Route{"GET", "info", may_read, show_info},
    Route{"GET", "events", may_read, follow_events},
    Route{"GET", "system/df", may_read, show_disk_usage},
    Route{"POST", "scale", by_request, scale},
    Route{"POST", "containers/create", by_request, create_container, guard_compose_creation},
    Route{"GET", "containers/json", may_read, list_containers},
    Route{"POST", "containers/prune", may_change<Replica>, prune_containers},
    Route{"GET", "containers/*/json", may_read, inspect_container},
    Route{"POST", "containers/*/start", by_request, start_container},
    Route{"POST", "containers/*/stop", by_request, signal_container, guard_compose_container},
    Route{"POST", "containers/*/kill", by_request, signal_container, guard_compose_container},
    Route{"POST", "containers/*/restart", by_request, signal_container},
    Route{"POST", "containers/*/wait", may_read, wait_for_container},
    Route{"POST", "containers/*/rename", by_request, rename_container},
    Route{"GET", "containers/*/logs", may_read, watch_container},
    Route{"GET", "containers/*/stats", may_read, watch_container},
    Route{"GET", "containers/*/top", may_read, list_processes},
    Route{"POST", "containers/*/attach", by_request, attach_to_container},
    Route{"POST", "containers/*/resize", by_request, enter_container},
    Route{"GET HEAD PUT", "containers/*/archive", by_request, enter_container},
    Route{"POST", "containers/*/exec", by_request, create_exec},
    Route{"DELETE", "containers/*", by_request, remove_container, guard_compose_container},
    Route{"POST", "exec/*/start", by_request, use_exec},
    Route{"POST", "exec/*/resize", by_request, use_exec},
    Route{"GET", "exec/*/json", by_request, use_exec},
    Route{"POST", "auth", by_request, check_registry_login},
    Route{"GET", "images/json", may_read, list_images},
    Route{"POST", "images/create", by_request, bring_image},
    Route{"POST", "images/load", admin_to("load an image"), bring_image},
    Route{"POST", "images/prune", may_change<Replica>, prune_images},
    // An image's files may hold secrets, so a viewer gets them no more than through `docker cp`.
    Route{"GET", "images/get", may_change<Replica>, save_images},
    Route{"GET", "images/*/get", may_change<Replica>, save_images},
    Route{"POST", "images/*/push", may_change<Replica>, push_image},
    Route{"GET", "images/*/json", may_read, inspect_image},
    Route{"POST", "images/*/tag", admin_to("tag an image"), tag_image},
    Route{"DELETE", "images/*", admin_to("remove an image"), remove_image},
    Route{"POST", "build", admin_to("build an image"), bring_image},
    Route{"POST", "build/bases", admin_to("build an image"), prepare_build},
    Route{"POST", "build/cancel", admin_to("build an image"), pass_to_builder},
    Route{"POST", "build/prune", may_change<Replica>, prune_build_cache},
    Route{"GET", "distribution/*/json", admin_to("ask a registry through a node"), inspect_pushed_image},
    Route{"POST", "session", admin_to("build an image"), pass_to_builder},
    Route{"POST", "grpc", by_request, connect_to_buildkit},
    Route{"GET", "volumes", may_read, list_volumes},
    Route{"POST", "volumes/prune", may_change<Volume>, prune_volumes},
    Route{"POST", "volumes/create", may_change<Volume>, create_volume, guard_compose_creation},
    Route{"GET", "volumes/*", may_read, inspect_volume},
    Route{"DELETE", "volumes/*", may_change<Volume>, remove_volume, guard_compose_volume},
    Route{"GET", "networks", may_read, list_networks},
    Route{"POST", "networks/create", by_request, create_network, guard_compose_creation},
    Route{"POST", "networks/prune", may_change<Network>, prune_networks},
    Route{"POST", "networks/*/connect", by_request, connect_or_disconnect},
    Route{"POST", "networks/*/disconnect", by_request, connect_or_disconnect},
    Route{"GET", "networks/*", may_read, inspect_network},
    Route{"DELETE", "networks/*", by_request, remove_network},
};

bool has_version(std::string_view path) { return path.starts_with("/v1."); }

std::string bare_path(const HttpRequest& request) {
  const Strings segments = path_segments(request.path);
  return join({segments.begin() + (has_version(request.path) ? 1 : 0), segments.end()}, "/");
}

/// Fills in the subject and the action if it is this route.
bool take(const Route& route, std::string_view path, Call& call) {
  if (std::ranges::count(split(route.methods, ' '), call.request.method) == 0) return false;
  const auto [start, end] = cut(route.path, '*').value_or(std::pair(route.path, ""));
  if (start == route.path
          ? path != start
          : path.size() <= start.size() + end.size() || !path.starts_with(start) || !path.ends_with(end))
    return false;
  call.subject = path.substr(start.size(), path.size() - start.size() - end.size());
  call.action = route.path.ends_with('*') ? "" : split(route.path, '/').back();
  return true;
}

Result<> check_permission(const Permission& permission, const Call& call) {
  if (!permission.admin_action.empty()) return require_admin(call.caller, permission.admin_action);
  if (permission.changes == nullptr) return {};
  return authorize(call.caller, Verb::write, permission.changes(), call.usual_namespace(), "");
}

/// Fills in the caller.
Result<> admit(Call& call, const Peer& peer) {
  TRY(check_same_site(call.request));
  TRY(expect_small_body(call.request));
  TRY_LET(caller, identify(call.cluster, call.request, peer));
  call.caller = std::move(caller);
  return authorize(call.caller, Verb::read, Replica::info(), call.caller.ns, "");
}

Reply serve_route(const Route* route, Call& call, ScaleRuns& scale_runs) {
  const std::string path = bare_path(call.request);
  if (route == nullptr)
    co_return fail(Code::not_allowed, "{} /{} is not supported by Drover; send it to a node's own engine",
                   printable(call.request.method), printable(path));
  if (path.starts_with("containers/") && scale_runs.is_meant_by(call)) co_return co_await scale_runs.answer(call);
  if (path.starts_with("containers/")) co_await narrow_down_subject(call);
  CO_TRY(check_permission(route->permission, call));
  if (route->compose_guard != nullptr) CO_TRY(route->compose_guard(call));
  co_return co_await route->serve(call);
}

}  // namespace

bool is_for_docker(const HttpRequest& request) {
  return has_version(request.path) || request.path == "/_ping" || request.path == "/scale";
}

void address_to_docker(HttpRequest& request) {
  if (!has_version(request.path)) request.path.insert(0, fmt::format("/v1.{}", api_version));
}

bool has_upload(const HttpRequest& request) {
  const std::string path = bare_path(request);
  if (request.method == "PUT") return path.starts_with("containers/") && path.ends_with("/archive");
  return request.method == "POST" &&
         (path == "images/load" || path == "build" || (path == "images/create" && request.query.get("fromSrc") == "-"));
}

Reply Api::answer(HttpRequest request, Peer peer) {
  const std::string path = bare_path(request);
  // The default Caller is an admin, which a request that identifies nobody must not get.
  Call call{{cluster_, nodes_}, Caller{Role::node}, std::move(request)};
  const auto* found = std::ranges::find_if(routes, [&](const Route& one) { return take(one, path, call); });
  const Route* route = found == routes.end() ? nullptr : found;
  const Result<> admitted = admit(call, peer);
  const AuditActor actor = AuditActor::of(cluster_.state(), call.caller);
  Result<HttpResponse> response = admitted.map([] { return HttpResponse(); });
  if (admitted) response = co_await serve_route(route, call, scale_runs_);
  const int status = status_of(response);
  audit_.record(actor, actions_to_audit(route == nullptr ? path : route->path, call, status), status);
  co_return while_token_lasts(cluster_, call.caller, std::move(response));
}

}  // namespace drover::docker
