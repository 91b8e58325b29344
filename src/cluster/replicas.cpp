#include "cluster/replicas.hpp"

#include "base/log.hpp"
#include "cluster/deletion.hpp"

namespace drover {

void must_transition(Replica& replica, const ReplicaEvent& event) {
  const Result<> outcome = transition(replica, event);
  if (!outcome) log::error("{}", outcome.error().message);
  ensure(outcome.has_value());
}

const Replica& transition(Transaction& transaction, const Replica& replica, const ReplicaEvent& event) {
  return transaction.edit(replica, [&](Replica& next) { must_transition(next, event); });
}

void erase_replica(Transaction& transaction, const Replica& replica) {
  ensure(allows(replica, lifecycle::Erase{}));
  if (replica.spec.stop.or_default().reason.cause == StopCause::removed_by_docker) {
    forget_container(transaction, replica);
  } else {
    finish_deletion(transaction, replica);
  }
}

}  // namespace drover
