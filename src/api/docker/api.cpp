#include "api/docker/api.hpp"

#include <algorithm>

#include "api/docker/containers/compose_guard.hpp"
#include "api/docker/containers/lookup.hpp"
#include "api/docker/routes.hpp"

namespace drover::docker {
namespace {

struct Route {
  std::string_view methods;
  /// A star stands for the subject, which may have slashes in it.
  std::string_view path;
  Reply (*serve)(Call&);
};

constexpr std::array routes{
    Route{"GET HEAD", "_ping", ping},
    Route{"GET", "version", show_version},
    Route{"GET", "info", show_info},
    Route{"GET", "events", follow_events},
    Route{"GET", "system/df", show_disk_usage},
    Route{"POST", "scale", scale},
    Route{"POST", "containers/create", create_container},
    Route{"GET", "containers/json", list_containers},
    Route{"POST", "containers/prune", prune_containers},
    Route{"GET", "containers/*/json", inspect_container},
    Route{"POST", "containers/*/start", start_container},
    Route{"POST", "containers/*/stop", signal_container},
    Route{"POST", "containers/*/kill", signal_container},
    Route{"POST", "containers/*/restart", signal_container},
    Route{"POST", "containers/*/wait", wait_for_container},
    Route{"POST", "containers/*/rename", rename_container},
    Route{"GET", "containers/*/logs", watch_container},
    Route{"GET", "containers/*/stats", watch_container},
    Route{"GET", "containers/*/top", list_processes},
    Route{"POST", "containers/*/attach", attach_to_container},
    Route{"POST", "containers/*/resize", enter_container},
    Route{"GET HEAD PUT", "containers/*/archive", enter_container},
    Route{"POST", "containers/*/exec", create_exec},
    Route{"DELETE", "containers/*", remove_container},
    Route{"POST", "exec/*/start", use_exec},
    Route{"POST", "exec/*/resize", use_exec},
    Route{"GET", "exec/*/json", use_exec},
    Route{"POST", "auth", check_registry_login},
    Route{"GET", "images/json", list_images},
    Route{"POST", "images/create", bring_image},
    Route{"POST", "images/load", bring_image},
    Route{"POST", "images/prune", prune_images},
    Route{"GET", "images/get", save_images},
    Route{"GET", "images/*/get", save_images},
    Route{"POST", "images/*/push", push_image},
    Route{"GET", "images/*/json", inspect_image},
    Route{"POST", "images/*/tag", tag_image},
    Route{"DELETE", "images/*", remove_image},
    Route{"POST", "build", bring_image},
    Route{"POST", "build/bases", prepare_build},
    Route{"POST", "build/cancel", pass_to_builder},
    Route{"POST", "build/prune", prune_build_cache},
    Route{"GET", "distribution/*/json", inspect_pushed_image},
    Route{"POST", "session", pass_to_builder},
    Route{"POST", "grpc", connect_to_buildkit},
    Route{"GET", "volumes", list_volumes},
    Route{"POST", "volumes/prune", prune_volumes},
    Route{"POST", "volumes/create", create_volume},
    Route{"GET", "volumes/*", inspect_volume},
    Route{"DELETE", "volumes/*", remove_volume},
    Route{"GET", "networks", list_networks},
    Route{"POST", "networks/create", create_network},
    Route{"POST", "networks/prune", prune_networks},
    Route{"POST", "networks/*/connect", plug_container},
    Route{"POST", "networks/*/disconnect", plug_container},
    Route{"GET", "networks/*", inspect_network},
    Route{"DELETE", "networks/*", remove_network},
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

Reply Api::answer(HttpRequest request, Caller caller) {
  CO_TRY(authorize(caller, Verb::read, Replica::info(), caller.ns, ""));
  const std::string path = bare_path(request);
  Call call{{cluster_, nodes_}, std::move(caller), std::move(request)};
  const auto* route = std::ranges::find_if(routes, [&](const Route& one) { return take(one, path, call); });
  if (route == routes.end())
    co_return fail(Code::not_allowed, "{} /{} is not supported by Drover; send it to a node's own engine",
                   printable(call.request.method), printable(path));
  if (path.starts_with("containers/") && scale_runs_.is_meant_by(call)) co_return co_await scale_runs_.answer(call);
  if (path.starts_with("containers/")) co_await narrow_down_subject(call);
  CO_TRY(guard_applied_projects(call, route->path));
  co_return co_await route->serve(call);
}

}  // namespace drover::docker
