#include "control/batches.hpp"

#include <algorithm>

#include "cluster/deletion.hpp"
#include "control/revisions.hpp"

namespace drover {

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
  RevisionSpec wanted{0, batch.spec.applied_to(workload.full_template())};
  // Or the workload would let go of each one as soon as it was made.
  for (const auto& [key, value] : workload.spec.selector) wanted.replica_template.labels[key] = value;
  wanted.is_amended = !same(wanted.replica_template, workload.full_template());
  const std::string revision = ensure_revision(transaction, workload, std::move(wanted));
  transaction.edit(batch, [&](Batch& next) {
    next.status.revision = revision;
    next.status.terms = batch.spec.terms.applied_to(static_cast<const Terms&>(workload.spec));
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
