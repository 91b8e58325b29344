#include "scheduler/timetable.hpp"

#include <algorithm>

#include "plan/pools.hpp"
#include "scheduler/bookings.hpp"
#include "state/gpus.hpp"
#include "state/indexes/job_queue.hpp"
#include "state/indexes/usage.hpp"
#include "state/tenancy.hpp"

namespace drover {
namespace {

/// A Room has CPU, memory, replicas and host ports, and then the counted resources. All of a node's host ports count as
/// one, since Jobs that want any mostly want the same.
constexpr std::size_t ports_in_room = 3;
constexpr std::size_t first_counted_in_room = 4;
/// What judging a node for a Job costs, in steps of a Timeline.
constexpr std::int64_t effort_of_a_node = 8;

}  // namespace

Timetable::Timetable(const State& state, Time now) : state_(state), now_(now), counted_{std::string(gpu_resource)} {
  for (const auto& [name, amount] : state.index<CapacityIndex>().total().counted) {
    if (name != gpu_resource && first_counted_in_room + counted_.size() < Timeline::Room().size())
      counted_.push_back(name);
  }
  for (const NodeView* node : state.nodes_by_load())
    nodes_.emplace(node, Timeline(now, room_of(node->allocatable - node->used, true)));
  for (const NodeView* node : state.nodes_by_load()) {
    for (const Replica* replica : node->stopping) add_placed(*replica);
    for (const Replica* replica : spare_on(state, *node)) add_placed(*replica, now);
  }
  for (const auto& [ns, jobs] : state.index<JobQueueIndex>().running()) {
    for (const Job* job : jobs) {
      const auto* workload = state.get<Workload>(ns, job->status.workload);
      if (workload == nullptr) continue;
      for (const Replica* replica : state.replicas_of(*workload).all) {
        if (!replica->is_stopping()) add_placed(*replica);
      }
    }
  }
}

Timeline::Room Timetable::room_of(const Resources& resources, bool has_ports) const {
  Timeline::Room room{resources.cpu_millis, resources.memory_bytes, resources.replicas};
  room[ports_in_room] = has_ports ? 1 : 0;
  for (std::size_t i = 0; i < counted_.size(); ++i) room.at(first_counted_in_room + i) = resources[counted_[i]];
  return room;
}

void Timetable::add_placed(const Replica& replica, std::optional<Time> leaves) {
  const NodeView* view = state_.node(replica.spec.node);
  if (view == nullptr) return;
  const RevisionView& revision = state_.revision_of(replica);
  const Time end = leaves.value_or(end_of(state_, replica, now_).value_or(Time::max()));
  Timeline& node = nodes_.at(view);
  node.add(end, Time::max(), room_of(revision.needs.resources));
  if (!revision.needs.ports.empty()) node.add(now_, end, room_of({}, true), -1);
  if (Timeline* quota = quota_of(replica.meta.ns))
    quota->add(end, Time::max(), room_of(charge_for(revision, replica.spec.memory_cap)));
}

Timeline* Timetable::quota_of(const std::string& ns) {
  const Amounts& limits = state_.limits_of(ns).limits;
  if (limits.empty()) return nullptr;
  if (Timeline* known = lookup(quotas_, ns)) return known;
  constexpr std::int64_t plenty = std::int64_t{1} << 60U;
  Resources left = Resources::of(limits) - state_.used_in(ns);
  if (!limits.contains("cpu")) left.cpu_millis = plenty;
  if (!limits.contains("memory")) left.memory_bytes = plenty;
  if (!limits.contains("replicas")) left.replicas = plenty;
  for (const std::string& name : counted_) {
    if (!limits.contains(name)) left.counted[name] = plenty;
  }
  return &quotas_.emplace(ns, Timeline(now_, room_of(left))).first->second;
}

Timetable::Demand Timetable::demand_of(const Job& job, const Prospects& prospects) {
  const Needs& needs = prospects.revision().needs;
  Demand demand{room_of(needs.resources, !needs.ports.empty()),
                room_of(charge_for(prospects.revision(), memory_cap_in(state_, job.meta.ns))),
                job.spec.longest_run().value_or(Duration::max()),
                prospects.needed(),
                std::min(prospects.needed(), prospects.filter().placement().slots.value_or(most_replicas)),
                {},
                quota_of(job.meta.ns)};
  for (auto& [node, timeline] : nodes_) {
    effort_left_ -= effort_of_a_node;
    if (prospects.may_use(*node) && (needs.gpu_demand.empty() || !why_gpus_never_fit(*node->node, needs)))
      demand.nodes.push_back(&timeline);
  }
  return demand;
}

Timetable::Slots Timetable::slots_for(const Demand& demand, Time from) {
  Slots slots;
  for (Timeline* node : demand.nodes) {
    for (std::int64_t count = 1; count <= demand.most_on_a_node; ++count) {
      effort_left_ -= node->size();
      const std::optional<Time> start = node->earliest(from, demand.length, demand.requests, count);
      if (!start) break;
      slots.emplace_back(*start, node);
    }
  }
  if (std::ssize(slots) < demand.count) return {};
  std::ranges::stable_sort(slots, {}, &Slots::value_type::first);
  slots.resize(demand.count);
  return slots;
}

Time Timetable::first_chance(const Job& job, const Demand& demand) {
  const std::optional<Time> barred_until = Bookings(state_, job, now_).barred_until();
  if (!barred_until) return now_;
  const Slots slots = slots_for(demand, now_);
  return !slots.empty() && slots.back().first == now_ ? *barred_until : now_;
}

std::optional<Time> Timetable::book_earliest(const Demand& demand, Time from) {
  while (effort_left_ > 0) {
    if (demand.quota != nullptr) effort_left_ -= demand.quota->size();
    const std::optional<Time> allowed =
        demand.quota == nullptr ? from : demand.quota->earliest(from, demand.length, demand.charge, demand.count);
    const Slots slots = allowed ? slots_for(demand, *allowed) : Slots();
    if (slots.empty()) break;
    from = slots.back().first;
    // The Quota and all the nodes must have room from the same moment on.
    if (from != allowed) continue;
    const Time until = end_after(from, demand.length);
    for (const auto& [start, node] : slots) node->add(from, until, demand.requests, -1);
    if (demand.quota != nullptr) demand.quota->add(from, until, demand.charge, -demand.count);
    return from;
  }
  return std::nullopt;
}

void Timetable::keep_for(const Booking& booking, const Demand& demand) {
  for (const std::string& name : booking.nodes) {
    if (const NodeView* node = state_.node(name))
      nodes_.at(node).add(booking.backfill_until, Time::max(), demand.requests, -1);
  }
}

std::optional<Time> Timetable::add(const Job& job, const Prospects& prospects) {
  if (effort_left_ <= 0) return std::nullopt;
  const Demand demand = demand_of(job, prospects);
  const std::optional<Time> start = book_earliest(demand, first_chance(job, demand));
  if (!start && job.status.booking) keep_for(*job.status.booking, demand);
  // The other replicas that wait, as of an array, come before later Jobs too.
  std::optional<Time> last = start;
  for (std::int64_t left = prospects.waiting() - demand.count; left > 0 && last; --left)
    last = book_earliest(demand, *last);
  return start;
}

}  // namespace drover
