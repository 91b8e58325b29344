#include "api/rest/router.hpp"

#include "api/common/audit_notes.hpp"
#include "api/common/status.hpp"
#include "api/rest/auditing.hpp"
#include "api/rest/routes.hpp"
#include "cluster/access/ownership.hpp"
#include "cluster/admission.hpp"
#include "cluster/audit/log.hpp"
#include "state/servers.hpp"

namespace drover {
namespace {

using Segments = std::span<const std::string>;

/// Fills in the kind and what else the path names, if it names a resource. Returns the segments from the plural on, or
/// none.
Segments read_resource_path(Segments path, Call& call) {
  const std::size_t prefix = !path.empty() && path[0] == "api" ? 2 : 3;
  if (path.size() <= prefix || (path[0] != "api" && path[0] != "apis")) return {};
  const std::string api_version = prefix == 2 ? path[1] : qualified(path[1], path[2]);
  path = path.subspan(prefix);
  std::string ns;
  if (path.size() > 2 && path[0] == "namespaces") {
    ns = path[1];
    path = path.subspan(2);
  }
  const Kind* kind = call.cluster.kinds().at_path(api_version, path[0]);
  if (kind == nullptr || path.size() > 3 || (!ns.empty() && check_short_name(ns))) return {};
  if (kind->namespaced ? ns.empty() && path.size() > 1 : !ns.empty()) return {};
  call.kind = kind;
  call.api_version = api_version;
  call.ns = ns;
  if (path.size() > 1) call.name = path[1];
  if (path.size() > 2) call.subresource = path[2];
  return path;
}

/// Fills in `{ns}` and `{name}` if the segments match.
bool match_segments(std::string_view pattern, Segments path, Call& call) {
  const std::string* ns = nullptr;
  const std::string* name = nullptr;
  for (; !pattern.empty() && pattern != "**"; path = path.subspan(1)) {
    if (path.empty()) return false;
    const auto [part, rest] = cut(pattern, '/').value_or(std::pair(pattern, std::string_view()));
    pattern = rest;
    if (part == "{ns}") ns = &path.front();
    if (part == "{name}") name = &path.front();
    if (part == "{view}" && !call.names_view()) return false;
    if (!part.starts_with('{') && part != path.front()) return false;
  }
  if (pattern.empty() && !path.empty()) return false;
  if (ns != nullptr) call.ns = *ns;
  if (name != nullptr) call.name = *name;
  return true;
}

bool match_pattern(std::string_view pattern, Segments path, Segments resource_path, Call& call) {
  if (pattern.starts_with('/')) return match_segments(pattern.substr(1), path, call);
  if (pattern.starts_with('~'))
    return path.size() > 3 && path[0] == "apis" && path[1] == drover_group && path[2] == "v1" &&
           match_segments(pattern.substr(2), path.subspan(3), call);
  return call.kind != nullptr && (pattern.starts_with("{kind}") || call.kind->group == drover_group) &&
         match_segments(pattern, resource_path, call);
}

/// Null if the path does not take the method. The table's last pattern matches every path.
const RestRoute* find_route(Call& call) {
  const Strings path = path_segments(call.request.path);
  const Segments resource_path = read_resource_path(path, call);
  std::string_view matched;
  for (const RestRoute& route : rest_routes()) {
    if (matched.empty() && match_pattern(route.pattern, path, resource_path, call)) matched = route.pattern;
    if (route.pattern == matched && (route.methods == "*" || is_among(call.request.method, route.methods)))
      return &route;
  }
  return nullptr;
}

Result<> check_access_by_kind(const Call& call) {
  const bool reads = call.request.method == "GET";
  TRY(authorize(call.caller, reads ? Verb::read : Verb::write, *call.kind, call.ns, call.name));
  const ObjectPtr current = reads ? nullptr : call.cluster.state().find(*call.kind, call.ns, call.name);
  if (!current) return {};
  if (call.request.method == "DELETE") TRY(check_ownership_of_all(call.cluster.state(), call.caller, *current));
  return check_may_change(call.cluster.state(), call.caller, *current);
}

/// Fills in the caller, for a route that needs one.
Result<> check_access(const RouteAccess& access, Call& call) {
  using Rule = RouteAccess::Rule;
  if (access.rule == Rule::anyone) return {};
  TRY(check_same_site(call.request));
  if (access.rule == Rule::same_site) return {};
  TRY_LET(caller, identify(call.cluster, call.request, call.peer));
  call.caller = std::move(caller);
  // Whatever the route, no path below a kind is open to a caller that the kind is closed to.
  if (call.kind != nullptr) TRY(check_access_by_kind(call));
  if (access.rule == Rule::reader)
    return authorize(call.caller, Verb::read, Replica::info(), call.ns.empty() ? call.caller.ns : call.ns, "");
  return access.rule == Rule::admin ? require_admin(call.caller, access.action) : Result<>();
}

Result<> check_body_size(BodyLimit limit, const HttpRequest& request) {
  if (limit == BodyLimit::none || (limit == BodyLimit::file_list && request.body.size() <= 4 * largest_object))
    return {};
  return expect_small_body(request);
}

Task<Result<HttpResponse>> run_handler(const RestRoute& route, const Call& call) {
  CO_TRY(check_body_size(route.body, call.request));
  const auto* handler = std::get_if<RestRoute::Handler>(&route.handler);
  Result<HttpResponse> response =
      handler != nullptr ? (*handler)(call) : co_await std::get<RestRoute::AsyncHandler>(route.handler)(call);
  if (route.stream == OnRevocation::goes_on) co_return response;
  co_return while_token_lasts(call.cluster, call.caller, std::move(response));
}

}  // namespace

Task<Result<HttpResponse>> route_rest_request(Cluster& cluster, const Backends& backends, HttpRequest request,
                                              Peer peer) {
  // The default Caller is an admin, which a route that identifies nobody must not get.
  Call call{cluster, backends, std::move(request), std::move(peer), Caller{Role::node}};
  const RestRoute* route = find_route(call);
  const Result<> allowed =
      check_access(route == nullptr ? RouteAccess{RouteAccess::Rule::authenticated} : route->access, call);
  const AuditActor actor = AuditActor::of(cluster.state(), call.caller);
  const bool is_about_object = call.kind != nullptr && (call.subresource.empty() || call.names_view());
  Result<HttpResponse> response = allowed.map([] { return HttpResponse(); });
  if (allowed) response = route == nullptr ? call.refuse_method() : co_await run_handler(*route, call);
  backends.audit.record(actor, actions_to_audit(route, call, response), status_of(response));
  if (response && !call.caller.token_uid.empty()) {
    response->headers.emplace_back(servers_header, join(server_addresses(cluster.state()), ","));
    response->headers.emplace_back(pin_header, cluster.identity().pin);
  }
  if (allowed && !response && is_about_object) co_return refusal_about(*call.kind, call.name, response.error());
  co_return response;
}

}  // namespace drover
