#include "api/server.hpp"

#include "api/attach.hpp"
#include "api/discovery.hpp"
#include "api/reads.hpp"
#include "api/status.hpp"
#include "api/writes.hpp"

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
  if (path.size() > 1) call.name = path[1];
  if (path.size() > 2) call.subresource = path[2];
  if (call.kind == nullptr || path.size() > 3 || (!call.ns.empty() && check_short_name(call.ns))) return false;
  return call.kind->namespaced ? !call.ns.empty() || call.name.empty() : call.ns.empty();
}

Failure refuse_method(const HttpRequest& request) {
  return fail(Code::not_allowed, "{} does not take {}", quote(request.path), quote(request.method));
}

Failure refuse_path(const HttpRequest& request) {
  return fail(Code::not_found, "nothing is served at {}", quote(request.path));
}

Result<HttpResponse> serve_resource(const Call& call) {
  const std::string& method = call.request.method;
  if (call.subresource == "plan" && call.kind == &Workload::info())
    return method == "GET" ? serve_plan(call) : refuse_method(call.request);
  if (!call.subresource.empty()) return refuse_path(call.request);
  if (call.name.empty()) {
    if (method == "GET") return serve_list(call);
    if (method == "POST" && call.kind->namespaced != call.ns.empty()) return serve_write(call);
  } else {
    if (method == "GET") return serve_get(call);
    if (method == "PUT" || method == "PATCH") return serve_write(call);
    if (method == "DELETE") return serve_delete(call);
  }
  return refuse_method(call.request);
}

}  // namespace

Task<Result<HttpResponse>> Server::route(HttpRequest request) {
  const Strings path = path_segments(request.path);
  Call call{cluster_, std::move(request)};
  const std::string& method = call.request.method;
  if (path == Strings{"apis", std::string(drover_group), "v1", "apply"})
    co_return method == "POST" ? serve_apply(call) : refuse_method(call.request);
  if (path == Strings{"healthz"}) co_return HttpResponse{200, {{"content-type", "text/plain"}}, "ok\n"};
  if (!read_path(path, call)) {
    const std::optional<json::object> document = discover(cluster_.kinds(), path);
    if (!document) co_return refuse_path(call.request);
    if (method != "GET") co_return refuse_method(call.request);
    co_return json_response(to_json(*document));
  }
  if (call.kind == &Replica::info() && (call.subresource == "log" || call.subresource == "exec")) {
    if (method != (call.subresource == "log" ? "GET" : "POST")) co_return refuse_method(call.request);
    co_return co_await serve_attach(call, nodes_);
  }
  co_return serve_resource(call);
}

Task<HttpResponse> Server::answer(Result<HttpRequest> request) {
  if (!request) co_return error_response(request.error());
  Result<HttpResponse> response = co_await route(std::move(*request));
  if (const Result<> durable = co_await cluster_.durable(); !durable) co_return error_response(durable.error());
  co_return response ? std::move(*response) : error_response(response.error());
}

}  // namespace drover
