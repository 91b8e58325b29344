#include "controllers/workloads/batches.hpp"

#include <algorithm>

#include "cluster/deletion.hpp"
#include "controllers/workloads/revisions.hpp"

namespace drover {

namespace {

std::string amended_revision(Transaction& transaction, const Workload& workload, const Batch& batch,
                             const std::string& name) {
  const Revision& plain = *transaction.state().revision(workload.meta.ns, name).revision;
  RevisionSpec wanted{0, batch.spec.applied_to(plain.spec.replica_template)};
  wanted.images = plain.spec.images;
  wanted.restarts = plain.spec.restarts;
  // Or the workload would let go of each one as soon as it was made.
  for (const auto& [key, value] : workload.spec.selector) wanted.replica_template.labels[key] = value;
  wanted.is_amended = !same(wanted.replica_template, plain.spec.replica_template);
  return wanted.is_amended
             ? ensure_revision(transaction, workload, std::move(wanted), pinned_values(transaction.state(), plain))
             : name;
}

}  // namespace

std::string add_batch(Transaction& transaction, const Workload& workload, BatchSpec spec) {
  Batch batch;
  batch.meta.ns = workload.meta.ns;
  batch.meta.owners.edit() = {workload.as_owner()};
  do {
    batch.meta.name = fmt::format("{}-{}", workload.meta.name, transaction.random().name_suffix());
  } while (transaction.state().get<Batch>(batch.meta.ns, batch.meta.name) != nullptr);
  batch.spec = std::move(spec);
  batch.spec.workload = workload.meta.name;
  const Batch& made = transaction.create(std::move(batch));
  refresh_batch(transaction, workload, made);
  return made.title();
}

void refresh_batch(Transaction& transaction, const Workload& workload, const Batch& batch) {
  const RolloutStatus& rollout = workload.status.rollout;
  const std::string revision = amended_revision(transaction, workload, batch, workload.status.revision);
  const std::string stable =
      rollout.is_on_trial() ? amended_revision(transaction, workload, batch, rollout.stable) : "";
  transaction.edit(batch, [&](Batch& next) {
    next.status.revision = revision;
    next.status.stable = stable;
    next.status.terms = batch.spec.terms.applied_to(static_cast<const SchedulingTerms&>(workload.spec));
  });
}

void prune_batches(Transaction& transaction, const Workload& workload) {
  const State& state = transaction.state();
  for (const Batch* batch : state.batches_of(workload)) {
    if (batch->spec.replicas == 0 &&
        std::ranges::count(state.replicas_of(workload).all, batch->meta.name, &Replica::batch) == 0)
      finish_deletion(transaction, *batch);
  }
}

}  // namespace drover
