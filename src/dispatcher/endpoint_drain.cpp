#include "dispatcher/endpoint_drain.hpp"

#include "cluster/replicas.hpp"
#include "cluster/transaction.hpp"

namespace drover {
namespace {

/// For the connections that were being made just then.
constexpr Duration time_for_stragglers = 500ms;

bool is_leaving_traffic(const Object* object) {
  const Replica* replica = object == nullptr ? nullptr : object->as<Replica>();
  return replica != nullptr && replica->spec.stop && replica->spec.stop->step == StopStep::leaving_traffic;
}

/// No replica answers until this one's data has moved, so each moment that it lingers turns more connections away.
bool is_down_for_transfer(const State& state, const Replica& replica) {
  const Workload* owner = state.owner_of(replica);
  return replica.spec.stop->reason.cause == StopCause::data_transfer && owner != nullptr &&
         state.replicas_of(*owner).ready == 0;
}

}  // namespace

EndpointDrain::EndpointDrain(Cluster& cluster, DirectoryFeed& feed)
    : cluster_(cluster), feed_(feed), tasks_(cluster.loop()) {
  cluster.observe(*this);
  reloaded();
}

void EndpointDrain::enqueue(const ObjectPtr& replica) {
  if (!is_leaving_traffic(replica.get())) return;
  if (waiting_.empty()) tasks_.spawn(shorten_waits());
  waiting_.push_back(replica);
}

void EndpointDrain::changed(const Change& change) {
  if (!is_leaving_traffic(change.before.get())) enqueue(change.after);
}

void EndpointDrain::reloaded() {
  tasks_.cancel();
  waiting_.clear();
  for (const ObjectPtr& replica : cluster_.state().list(Replica::info())) enqueue(replica);
}

Task<> EndpointDrain::shorten_waits() {
  const std::vector<ObjectPtr> replicas = std::exchange(waiting_, {});
  co_await feed_.until_told();
  co_await cluster_.until_writable();
  Transaction transaction(cluster_);
  for (const ObjectPtr& known : replicas) {
    const auto* replica = transaction.state().get<Replica>(known->meta.ns, known->meta.name);
    if (!is_leaving_traffic(replica) || replica->meta.uid != known->meta.uid) continue;
    const Time soon =
        transaction.now() + (is_down_for_transfer(transaction.state(), *replica) ? 0ms : time_for_stragglers);
    if (replica->spec.stop->until > soon) transition(transaction, *replica, lifecycle::TrafficDrained{soon});
  }
  (void)transaction.commit();
}

}  // namespace drover
