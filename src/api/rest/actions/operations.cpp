#include "api/rest/actions/operations.hpp"

#include "api/common/snapshots.hpp"
#include "api/common/status.hpp"
#include "base/log.hpp"
#include "base/version.hpp"
#include "cluster/admission.hpp"
#include "cluster/storage/backup.hpp"
#include "controllers/scaling/extension.hpp"
#include "controllers/workloads/rebalancing.hpp"
#include "controllers/workloads/reconcile.hpp"
#include "model/config.hpp"
#include "wire/upload.hpp"

namespace drover {
namespace {

constexpr std::size_t largest_backup = std::size_t{2} << 30U;

Result<> check_blank(const State& state) {
  for (const Kind* kind : {&Workload::info(), &Replica::info(), &Secret::info(), &ConfigMap::info(), &Volume::info()}) {
    if (const std::vector<ObjectPtr> found = state.list(*kind); !found.empty())
      return fail(Code::conflict,
                  "this cluster has {}, and a restore replaces everything; add --force if that is meant",
                  counted(std::ssize(found), lowercase(kind->name)));
  }
  return {};
}

Task<Result<>> restore_from(Cluster& cluster, Stream& upload, bool force) {
  CO_TRY_LET(text, co_await read_to_end(upload, largest_backup));
  CO_TRY_LET(snapshot, read_backup(text, cluster));
  if (!force) CO_TRY(check_blank(cluster.state()));
  CO_TRY(co_await cluster.replace_all(std::move(snapshot)));
  log::info("restored a backup of the cluster {}", cluster.identity().id);
  co_return {};
}

Task<> take_backup(Cluster& cluster, StreamPtr connection, bool force) {
  wire::Upload upload(*connection);
  co_await upload.answer(co_await restore_from(cluster, upload, force));
}

HttpResponse rebalance_reply(const std::vector<Summary>& plans) {
  return json_response(fmt::format(R"({{"plans":{}}})", encode(plans)));
}

void describe_caller(const State& state, const Caller& caller, json::object& self) {
  const bool has_only_ns = caller.namespaces.empty() && !caller.ns.empty();
  self["namespaces"] = string_list(has_only_ns ? Strings{caller.ns} : caller.namespaces);
  self["leads"] = string_list(caller.leads);
  if (!caller.user.empty()) self["user"] = caller.user;
  if (caller.run_as) {
    self["uid"] = caller.run_as->uid;
    self["gid"] = caller.run_as->gid;
  }
  const auto* token = caller.token_uid.empty() ? nullptr : state.get<Token>("", caller.token);
  if (token == nullptr) return;
  self["token"] = token->meta.name;
  if (token->status.expires != Time()) self["expires"] = format_time(token->status.expires);
}

}  // namespace

Result<HttpResponse> serve_self(const Call& call) {
  TRY(call.allow_only({}));
  const Identity& cluster = call.cluster.identity();
  json::object self{{"role", name_of(call.caller.role)},
                    {"namespace", call.caller.ns},
                    {"cluster", cluster.id},
                    {"authority", cluster.trusted()},
                    {"addresses", string_list(call.backends.addresses)},
                    {"version", version()},
                    {"time", format_time(call.cluster.loop().now())}};
  describe_caller(call.cluster.state(), call.caller, self);
  return json_response(to_json(self));
}

Result<HttpResponse> serve_certificate(const Call& call) {
  TRY(call.allow_only({}));
  TRY_LET(body, call.body());
  if (call.caller.token_uid.empty())
    return fail(Code::bad_request, "a certificate stands for a token, so ask with one");
  const Credential& authority = call.cluster.identity().authority;
  // It is good for just as long as its token, which is looked at each time.
  TRY_LET(certificate, issue_certificate(
                           authority, {fmt::format("{}{}", user_name_prefix, call.caller.token_uid),
                                       Peek(body)["publicKey"].text(), call.cluster.loop().now(), authority_lifetime}));
  return json_response(
      to_json(json::object{{"certificate", certificate}, {"authority", call.cluster.identity().trusted()}}));
}

Result<HttpResponse> serve_extend(const Call& call) {
  TRY(call.allow_only({"by"}));
  TRY_LET(subject, call.target());
  std::optional<Duration> by;
  if (const std::string text = call.request.query.get("by"); !text.empty()) {
    TRY_LET(parsed, parse_duration(text));
    by = parsed;
  }
  Transaction transaction(call.cluster);
  TRY_LET(ends, extend_slices(transaction, *subject, by));
  TRY(transaction.commit());
  return json_response(fmt::format(R"({{"ends":{}}})", encode(ends)));
}

Task<Result<HttpResponse>> serve_rebalance(const Call& call) {
  CO_TRY(call.allow_only({"dryRun"}));
  CO_TRY_LET(dry_run, call.is_dry_run());
  Cluster& cluster = call.cluster;
  if (dry_run) {
    co_return co_await read_on_snapshot(cluster, call.caller, 0, [&] {
      Transaction never_committed(cluster);
      return rebalance_reply(rebalance(never_committed));
    });
  }
  CO_TRY_LET(plans, co_await rebalance_in_slices(cluster, call.backends.victim_hooks));
  co_return rebalance_reply(plans);
}

Task<Result<HttpResponse>> serve_backup(const Call& call) {
  CO_TRY(call.allow_only({}));
  CO_TRY_LET(text, co_await open_backup(call.cluster));
  co_return HttpResponse{200, {{"content-type", "application/x-ndjson"}}, {}, std::move(text)};
}

Result<HttpResponse> serve_restore(const Call& call) {
  TRY(call.allow_only({"force"}));
  TRY(call.expect_upgrade(wire::upload_protocol));
  TRY_LET(force, call.flag("force"));
  auto [near, far] = make_pipe();
  call.backends.tasks.spawn(take_backup(call.cluster, std::move(far), force));
  return upgrade_response(wire::upload_protocol, std::move(near));
}

}  // namespace drover
