// Checks each edit of a replica against the diagram.

#include "lifecycle/state.hpp"
#include "sim/diagram.hpp"
#include "sim/invariants.hpp"

namespace drover::sim {
namespace {

/// Fencing a node is a promise that nothing runs there, and `docker rm` has the engine's own word.
bool is_erased_by_force(const State& state, const Replica& replica) {
  const auto* node = state.get<Node>("", replica.spec.node);
  return replica.spec.manual || (node != nullptr && node->spec.availability == Availability::fenced);
}

bool is_in_diagram(const Replica& replica, std::string_view from, std::string_view to) {
  return std::ranges::any_of(diagram, [&](const Edge& edge) {
    return edge.joins(from, to) && (edge.taken_by == TakenBy::any_replica || replica.spec.manual);
  });
}

}  // namespace

void Invariants::edited(const Object* before, const Object* after) {
  const auto* replica = (before != nullptr ? before : after)->as<Replica>();
  const State* state = world_->state();
  if (replica == nullptr || state == nullptr) return;
  if (after == nullptr && is_erased_by_force(*state, *replica)) return;
  // A new replica may be placed before it is first stored.
  const std::string_view from = before == nullptr ? lifecycle::Pending::name : name_of(state_of(*replica));
  const std::string_view to = after == nullptr ? erased : name_of(state_of(*after->as<Replica>()));
  if (before != nullptr && replica->is_stopping())
    check_stop_step(*replica, after == nullptr ? nullptr : after->as<Replica>());
  if (from == to) return;
  const std::string edge = fmt::format("{} to {}", from, to);
  ++seen_[edge];
  require(is_in_diagram(*replica, from, to), edge + " is an edge of the lifecycle", replica->meta.name);
}

void Invariants::check_stop_step(const Replica& before, const Replica* after) {
  const Stop& stop = *before.spec.stop;
  if (after != nullptr && after->is_stopping()) {
    require(after->spec.stop->step >= stop.step, "a stop never goes back a step", before.meta.name);
    return;
  }
  require(stop.has_exited || before.status.phase == Phase::stopped, "a stop ends only once the replica has exited",
          before.meta.name);
}

}  // namespace drover::sim
