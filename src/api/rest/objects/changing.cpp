#include "api/rest/objects/changing.hpp"

#include "api/common/snapshots.hpp"
#include "api/common/status.hpp"
#include "api/rest/objects/deletes.hpp"
#include "api/rest/objects/submissions.hpp"
#include "api/rest/objects/writes.hpp"
#include "cluster/kinds/strategy.hpp"

namespace drover {
namespace {

/// The reply to an error says which object it was about, which for a POST only the body tells.
HttpResponse or_refusal(const Call& call, Result<HttpResponse> response) {
  if (response) return std::move(*response);
  const json::object body = call.name.empty() ? call.body().value_or(json::object()) : json::object();
  return refusal_about(*call.kind, call.name.empty() ? Peek(body)["metadata"]["name"].text() : call.name,
                       response.error());
}

bool is_large_write(const Call& call) {
  constexpr std::size_t most_objects_checked_in_place = 1000;
  constexpr std::size_t most_patch_work_in_place = 32U << 20U;
  const State& state = call.cluster.state();
  const ObjectPtr current = state.find(*call.kind, call.ns, call.name);
  const std::size_t given = call.request.body.size();
  const std::size_t stored = current ? current->stored_size() : 0;
  const std::size_t checked = strategy_of(*call.kind).objects_to_check(call.cluster, call.name);
  // Each operation of a patch may pass over the whole object.
  return is_large_change(state, given, stored) || checked > most_objects_checked_in_place ||
         (call.request.method == "PATCH" && given * (given + stored) > most_patch_work_in_place) ||
         !call.request.query.get("ifPlan").empty();
}

bool must_be_made_in_place(const Call& call) {
  return (call.request.method == "POST" || is_server_side_apply(call)) && traits_of(*call.kind).is_created_in_place;
}

Task<Result<HttpResponse>> write_aside(const Call& call, const SnapshotJob& job) {
  CO_TRY_LET(outcome, co_await write_on_snapshot(call.cluster, call.caller, call.request.body.size(), job));
  // The reply is made again, since only the commit has given the object its resourceVersion.
  const auto written = std::ranges::find_if(outcome.written, [&](const ObjectPtr& object) {
    return &object->kind() == call.kind && (call.name.empty() || object->meta.name == call.name);
  });
  if (written != outcome.written.end()) outcome.response.body = text_of_view(call, **written) + '\n';
  co_return std::move(outcome.response);
}

}  // namespace

Task<Result<HttpResponse>> serve_change(const Call& call) {
  const bool deletes = call.request.method == "DELETE";
  const std::size_t size = call.request.body.size();
  if (deletes || must_be_made_in_place(call)) CO_TRY(expect_small_body(call.request));
  const SnapshotJob job = [&] { return or_refusal(call, deletes ? rehearse_deletion(call) : serve_write(call)); };
  if (deletes ? is_dry_deletion(call) : call.is_dry_run().value_or(false))
    co_return co_await read_on_snapshot(call.cluster, call.caller, size, job);
  if (!deletes && !must_be_made_in_place(call) && is_large_write(call)) co_return co_await write_aside(call, job);

  if (!call.ns.empty()) CO_TRY(co_await until_free_to_write(call.cluster, call.caller, call.ns));
  co_return or_refusal(call, deletes ? co_await serve_deletion(call) : serve_write(call));
}

}  // namespace drover
