#include "api/rest/actions/servers.hpp"

#include "api/common/status.hpp"
#include "controllers/servers/rotation.hpp"

namespace drover {

Task<Result<HttpResponse>> serve_server_join(const Call& call) {
  CO_TRY(call.allow_only({}));
  if (call.caller.role != Role::server)
    co_return fail(Code::forbidden, "a server joins with a token from: drover token create --role server");
  CO_TRY_LET(report, decode<ServerReport>(call.request.body, "server"));
  CO_TRY_LET(orders, co_await call.backends.servers.join(std::move(report), call.caller.token));
  co_return json_response(encode(orders));
}

Result<HttpResponse> serve_server_report(const Call& call) {
  TRY(call.allow_only({}));
  if (call.peer.is != Peer::Is::local) return fail(Code::forbidden, "only a server reports on itself");
  TRY_LET(report, decode<ServerReport>(call.request.body, "server"));
  TRY_LET(orders, call.backends.servers.take_report(report));
  return json_response(encode(orders));
}

Task<Result<HttpResponse>> serve_key_rotation(const Call& call) {
  CO_TRY(call.allow_only({}));
  CO_TRY(co_await rotate_cluster_key(call.cluster, call.backends.servers));
  co_return json_response(to_json(json::object{{"clusterKeyId", cluster_key_id(call.cluster.codec().cluster_key())}}));
}

Task<Result<HttpResponse>> serve_authority_rotation(const Call& call) {
  CO_TRY(call.allow_only({"finish", "force"}));
  CO_TRY_LET(finishes, call.flag("finish"));
  CO_TRY_LET(is_forced, call.flag("force"));
  Cluster& cluster = call.cluster;
  Strings laggards;
  if (!finishes) {
    CO_TRY(co_await begin_authority_rotation(cluster));
  } else if (!cluster.identity().is_rotating()) {
    co_return fail(Code::conflict, "no rotation is under way; begin one with: drover cluster rotate-authority");
  } else {
    laggards = laggards_of_rotation(cluster, call.backends.nodes, call.backends.servers);
    if (laggards.empty() || is_forced) CO_TRY(co_await drop_former_authority(cluster));
  }
  co_return json_response(to_json(json::object{{"pin", cluster.identity().pin},
                                               {"rotating", cluster.identity().is_rotating()},
                                               {"awaited", string_list(laggards)}}));
}

}  // namespace drover
