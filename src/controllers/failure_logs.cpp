#include "controllers/failure_logs.hpp"

#include "cluster/transaction.hpp"

namespace drover {
namespace {

constexpr std::int64_t lines_kept = 10;
constexpr std::size_t bytes_kept = 2048;

std::optional<RolloutFailure> failure_under_way(const Object* object) {
  const Workload* workload = object == nullptr ? nullptr : object->as<Workload>();
  return workload != nullptr && workload->status.rollout.phase == RolloutPhase::failing
             ? workload->status.rollout.failure
             : std::nullopt;
}

Task<Result<std::string>> end_of_log(Dispatcher& nodes, std::string node, wire::Attach request) {
  CO_TRY_LET(log, co_await nodes.attach(std::move(node), std::move(request)));
  for (std::string end;; end.erase(0, end.size() - std::min(end.size(), bytes_kept))) {
    CO_TRY_LET(bytes, co_await log->read());
    if (bytes.empty()) co_return end;
    end += bytes;
  }
}

}  // namespace

void FailureLogs::changed(const Change& change) {
  const std::optional<RolloutFailure> failure = failure_under_way(change.after.get());
  if (failure && !failure_under_way(change.before.get())) tasks_.spawn(record_log(change.after, *failure));
}

Task<> FailureLogs::record_log(ObjectPtr workload, RolloutFailure failure) {
  const Metadata& meta = workload->meta;
  if (const auto* replica = cluster_.state().get<Replica>(meta.ns, failure.replica)) {
    const wire::Attach request{
        .uid = replica->meta.uid, .container = replica->status.ailing_container(), .logs = {.tail = lines_kept}};
    failure.log = (co_await with_timeout(2s, end_of_log(nodes_, replica->spec.node, request))).value_or("");
  }
  co_await cluster_.until_writable();
  const auto* latest = cluster_.state().get<Workload>(meta.ns, meta.name);
  if (failure_under_way(latest).value_or(RolloutFailure()).revision != failure.revision) co_return;
  Transaction transaction(cluster_);
  transaction.edit(*latest, [&](Workload& next) {
    next.status.rollout.failure = failure;
    next.status.rollout.until = transaction.now();
  });
  (void)transaction.commit();
}

}  // namespace drover
