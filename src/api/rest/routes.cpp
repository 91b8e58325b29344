#include "api/rest/routes.hpp"

#include <array>

#include "api/common/snapshots.hpp"
#include "api/common/status.hpp"
#include "api/rest/actions/attach.hpp"
#include "api/rest/actions/catalogs.hpp"
#include "api/rest/actions/job_actions.hpp"
#include "api/rest/actions/kept_logs.hpp"
#include "api/rest/actions/membership.hpp"
#include "api/rest/actions/notifiers.hpp"
#include "api/rest/actions/operations.hpp"
#include "api/rest/actions/servers.hpp"
#include "api/rest/actions/steering.hpp"
#include "api/rest/actions/syncs.hpp"
#include "api/rest/actions/takeover.hpp"
#include "api/rest/actions/upload_parts.hpp"
#include "api/rest/actions/users.hpp"
#include "api/rest/actions/volume_data.hpp"
#include "api/rest/actions/volume_transfers.hpp"
#include "api/rest/console/files.hpp"
#include "api/rest/console/sign_ins.hpp"
#include "api/rest/objects/applying.hpp"
#include "api/rest/objects/changing.hpp"
#include "api/rest/objects/discovery.hpp"
#include "api/rest/objects/reads.hpp"
#include "api/rest/objects/writes.hpp"
#include "api/rest/views/accounting.hpp"
#include "api/rest/views/audit.hpp"
#include "api/rest/views/certificates.hpp"
#include "api/rest/views/changes.hpp"
#include "api/rest/views/decision.hpp"
#include "api/rest/views/dns.hpp"
#include "api/rest/views/fleet.hpp"
#include "api/rest/views/past.hpp"
#include "api/rest/views/queue.hpp"
#include "api/rest/views/rows.hpp"
#include "api/rest/views/search.hpp"
#include "api/rest/views/traefik.hpp"
#include "api/rest/views/trouble.hpp"
#include "api/rest/views/usage.hpp"

namespace drover {
namespace {

Result<HttpResponse> serve_health(const Call& /*call*/) { return all_is_well(); }
Result<HttpResponse> serve_readiness(const Call& call) { return call.cluster.check_store().map(all_is_well); }

Result<HttpResponse> serve_console(const Call& call) {
  if (std::optional<HttpResponse> file = serve_console_file(call.request)) return std::move(*file);
  TRY(check_same_site(call.request));
  TRY(identify(call.cluster, call.request, call.peer));
  return call.refuse_path();
}

Task<Result<HttpResponse>> serve_plan_on_snapshot(const Call& call) {
  return read_on_snapshot(call.cluster, call.caller, call.request.body.size(), [&] { return serve_plan(call); });
}

/// Nothing is created or deleted across namespaces, and only a custom kind's objects are deleted all at once.
Task<Result<HttpResponse>> serve_collection_change(const Call& call) {
  const bool spans_namespaces = call.kind->namespaced && call.ns.empty();
  if (spans_namespaces || (call.request.method == "DELETE" && !call.kind->definition)) co_return call.refuse_method();
  co_return co_await serve_change(call);
}

/// kubectl asks for this before it applies a List, and is content with nothing.
Result<HttpResponse> serve_openapi_v2(const Call& /*call*/) {
  return HttpResponse{200, {{"content-type", "application/octet-stream"}}};
}

Result<HttpResponse> serve_discovery(const Call& call) {
  const std::optional<json::object> document = discover(call.cluster.kinds(), path_segments(call.request.path));
  if (!document) return call.refuse_path();
  if (call.request.method != "GET") return call.refuse_method();
  return json_response(to_json(*document));
}

namespace routing {

constexpr RouteAccess anyone{RouteAccess::Rule::anyone};
constexpr RouteAccess same_site{RouteAccess::Rule::same_site};
constexpr RouteAccess authenticated{RouteAccess::Rule::authenticated};
constexpr RouteAccess reader{RouteAccess::Rule::reader};
constexpr RouteAccess by_kind{RouteAccess::Rule::by_kind};
constexpr RouteAccess admin_to(std::string_view action) { return {RouteAccess::Rule::admin, action}; }

constexpr std::array table{
    // Health, the console and signing in
    RestRoute{"*", "/healthz", anyone, serve_health, BodyLimit::none},
    RestRoute{"*", "/readyz", anyone, serve_readiness, BodyLimit::none},
    RestRoute{"POST", "/console/session", same_site, serve_link_session},
    RestRoute{"GET", "/oidc", same_site, serve_oidc_offer},
    RestRoute{"POST", "/oidc/device", same_site, serve_device_start},
    RestRoute{"POST", "/oidc/device/session", same_site, serve_device_session},
    RestRoute{"POST", "/oidc/browser", same_site, serve_browser_start},
    RestRoute{"POST", "/oidc/browser/session", same_site, serve_browser_session},
    RestRoute{"GET", "/console/**", anyone, serve_console, BodyLimit::none},
    RestRoute{"GET", "/", anyone, serve_console, BodyLimit::none},
    RestRoute{"POST", "~/signin", reader, serve_sign_in_link},
    RestRoute{"POST", "~/signout", authenticated, serve_sign_out},

    // The cluster as a whole
    RestRoute{"POST", "~/apply", authenticated, serve_apply, BodyLimit::none},
    RestRoute{"GET", "~/self", authenticated, serve_self},
    RestRoute{"GET", "~/audit", authenticated, serve_audit},
    RestRoute{"GET", "~/fleet", authenticated, serve_fleet},
    RestRoute{"GET", "~/trouble", authenticated, serve_trouble},
    RestRoute{"GET", "~/search", reader, serve_search},
    RestRoute{"GET", "~/changes", reader, serve_changes},
    RestRoute{"GET", "~/rows/{name}", authenticated, serve_rows},
    RestRoute{"GET", "~/gpuhistory", authenticated, serve_gpu_history},
    RestRoute{"GET", "~/usage", authenticated, serve_usage},
    RestRoute{"GET", "~/accounting", authenticated, serve_accounting},
    RestRoute{"GET", "~/queue", authenticated, serve_queue},
    RestRoute{"GET", "~/offers", authenticated, serve_offers},
    RestRoute{"GET", "~/traefik", authenticated, serve_traefik},
    RestRoute{"GET", "~/dns", authenticated, serve_dns},
    RestRoute{"POST", "~/certificate", reader, serve_certificate},
    RestRoute{"POST", "~/rebalance", admin_to("rebalance"), serve_rebalance},
    RestRoute{"GET", "~/backup", admin_to("take a backup"), serve_backup, BodyLimit::small, OnRevocation::goes_on},
    RestRoute{"POST", "~/restore", admin_to("restore a backup"), serve_restore, BodyLimit::small,
              OnRevocation::goes_on},

    // Servers and keys. `~/recover` needs no leader, so server/front.cpp has it.
    RestRoute{"POST", "~/joinserver", authenticated, serve_server_join},
    RestRoute{"POST", "~/serverreport", admin_to("report for a server"), serve_server_report},
    RestRoute{"POST", "~/rotatekey", admin_to("rotate the cluster key"), serve_key_rotation},
    RestRoute{"POST", "~/rotateauthority", admin_to("rotate the authority"), serve_authority_rotation},

    // Users
    RestRoute{"POST", "users/{name}/add", admin_to("add a user"), serve_user_add},
    RestRoute{"POST", "users/{name}/token", admin_to("make a token"), serve_user_token},

    // Nodes
    RestRoute{"POST", "~/join", authenticated, serve_join},
    RestRoute{"POST", "~/leave", authenticated, serve_leave},
    RestRoute{"POST", "~/agent", authenticated, serve_agent, BodyLimit::small, OnRevocation::goes_on},
    RestRoute{"POST", "nodes/{name}/engine", admin_to("reach a node's engine"), serve_node_engine},

    // Workloads and their replicas
    RestRoute{"GET", "workloads/{name}/plan", by_kind, serve_plan_on_snapshot},
    RestRoute{"GET", "workloads/{name}/history", by_kind, serve_workload_history},
    RestRoute{"POST", "workloads/{name}/restart", by_kind, serve_restart},
    RestRoute{"POST", "workloads/{name}/undo", by_kind, serve_undo},
    RestRoute{"POST", "workloads/{name}/pause", by_kind, serve_pause},
    RestRoute{"POST", "workloads/{name}/resume", by_kind, serve_resume},
    RestRoute{"POST", "workloads/{name}/promote", by_kind, serve_promote},
    RestRoute{"POST", "workloads/{name}/remove", by_kind, serve_remove},
    RestRoute{"POST", "workloads/{name}/extend", by_kind, serve_extend},
    RestRoute{"POST", "jobs/{name}/cancel", by_kind, serve_job_cancel},
    RestRoute{"POST", "jobs/{name}/retry", by_kind, serve_job_retry},
    RestRoute{"POST", "batches/{name}/extend", by_kind, serve_extend},
    RestRoute{"POST", "replicas/{name}/extend", by_kind, serve_extend},
    RestRoute{"GET", "replicas/{name}/log", by_kind, serve_log},
    RestRoute{"POST", "replicas/{name}/exec", by_kind, serve_exec},
    RestRoute{"POST", "replicas/{name}/attach", by_kind, serve_terminal},
    RestRoute{"POST", "replicas/{name}/portforward", by_kind, serve_port_forward},
    RestRoute{"GET", "autoscalers/{name}/decision", by_kind, serve_decision},
    RestRoute{"GET", "services/{name}/certificates", by_kind, serve_route_certificates},
    RestRoute{"GET", "~/namespaces/{ns}/keptlogs", reader, serve_kept_logs},
    RestRoute{"GET", "~/namespaces/{ns}/keptlogs/{name}", reader, serve_kept_log},

    // Volumes and Uploads
    RestRoute{"GET", "volumes/{name}/export", by_kind, serve_volume_export},
    RestRoute{"POST", "volumes/{name}/import", by_kind, serve_volume_import},
    RestRoute{"POST", "volumes/{name}/update", by_kind, serve_volume_update},
    RestRoute{"POST", "volumes/{name}/rebind", by_kind, serve_volume_rebind},
    RestRoute{"POST", "volumes/{name}/discard", by_kind, serve_volume_discard},
    RestRoute{"POST", "volumes/{name}/survey", by_kind, serve_volume_survey, BodyLimit::file_list},
    RestRoute{"POST", "volumes/{name}/erase", by_kind, serve_volume_erase, BodyLimit::file_list},
    RestRoute{"POST", "volumes/{name}/move", by_kind, serve_volume_move},
    RestRoute{"POST", "volumes/{name}/failover", by_kind, serve_volume_failover},
    RestRoute{"POST", "volumes/{name}/restore", by_kind, serve_volume_restore},
    RestRoute{"POST", "volumes/{name}/backup", by_kind, serve_volume_backup},
    RestRoute{"GET", "volumes/{name}/backups", by_kind, serve_volume_backups},
    RestRoute{"POST", "backuptargets/{name}/backup", by_kind, serve_target_backup},
    RestRoute{"GET", "uploads/{name}/parts", by_kind, serve_missing_parts},
    RestRoute{"POST", "uploads/{name}/parts", by_kind, serve_new_parts},

    // Catalogs and Stacks
    RestRoute{"POST", "catalogs/{name}/refresh", by_kind, serve_refresh},
    RestRoute{"POST", "stacks/{name}/install", by_kind, serve_install},
    RestRoute{"POST", "stacks/{name}/reconfigure", by_kind, serve_install},
    RestRoute{"POST", "stacks/{name}/upgrade", by_kind, serve_install},
    RestRoute{"POST", "stacks/{name}/stop", by_kind, serve_stop_or_start},
    RestRoute{"POST", "stacks/{name}/start", by_kind, serve_stop_or_start},
    RestRoute{"POST", "stacks/{name}/restart", by_kind, serve_restart},

    // Syncs and Notifiers
    RestRoute{"POST", "syncs/{name}/now", by_kind, serve_sync_now},
    RestRoute{"POST", "syncs/{name}/takeover", by_kind, serve_sync_takeover},
    RestRoute{"POST", "/hooks/sync/{ns}/{name}", anyone, serve_sync_webhook},
    RestRoute{"POST", "notifiers/{name}/test", by_kind, serve_notifier_test},

    // Objects of any kind
    RestRoute{"GET", "{kind}", by_kind, serve_list, BodyLimit::none},
    RestRoute{"POST DELETE", "{kind}", by_kind, serve_collection_change, BodyLimit::none},
    RestRoute{"GET", "{kind}/{name}", by_kind, serve_get, BodyLimit::none},
    RestRoute{"PUT PATCH DELETE", "{kind}/{name}", by_kind, serve_change, BodyLimit::none},
    RestRoute{"GET", "{kind}/{name}/{view}", by_kind, serve_get, BodyLimit::none},
    RestRoute{"PUT PATCH", "{kind}/{name}/{view}", by_kind, serve_change, BodyLimit::none},

    // Discovery
    RestRoute{"*", "/openapi/v2", authenticated, serve_openapi_v2, BodyLimit::none},
    RestRoute{"*", "/**", authenticated, serve_discovery, BodyLimit::none},
};

}  // namespace routing
}  // namespace

std::span<const RestRoute> rest_routes() { return routing::table; }

}  // namespace drover
