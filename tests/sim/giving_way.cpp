// The invariants of seizing, and of the steps of a stop.

#include "sim/invariants.hpp"
#include "support/expect.hpp"
#include "wire/labels.hpp"

namespace drover::sim {
namespace {

/// From what the user wrote, and not from what the server has worked out of it.
SchedulingTerms written_terms(const State& state, const Replica& replica) {
  if (replica.spec.manual) return must(state.get<Revision>(replica.meta.ns, replica.spec.revision)->spec.terms);
  const Workload* owner = state.owner_of(replica);
  if (owner == nullptr) return {};
  const SchedulingTerms& terms = owner->spec;
  const auto* batch = state.get<Batch>(replica.meta.ns, replica.batch());
  return batch == nullptr || batch->spec.workload != owner->meta.name ? terms : batch->spec.terms.applied_to(terms);
}

std::int64_t written_priority(const State& state, const Replica& replica) {
  const auto* quota = state.get<Quota>(replica.meta.ns, "share");
  return std::max(written_terms(state, replica).priority.value_or(usual_priority),
                  quota == nullptr ? 0 : quota->spec.best_priority.value_or(0));
}

/// No name is used in two namespaces.
const Replica* replica_called(const State& state, const std::string& name) {
  if (name.starts_with(World::tenant)) return state.get<Replica>(World::tenant, name);
  for (const char* ns : {World::borrower, World::owner}) {
    if (name.starts_with(fmt::format("job-{}-", ns))) return state.get<Replica>(ns, name);
  }
  return state.get<Replica>(name.starts_with("guest") ? "team" : "default", name);
}

Strings awaited_by(const Replica& replica) {
  Strings names;
  for (const std::string& key : replica.spec.reservation.or_default().awaits)
    names.push_back(key.substr(key.find('/') + 1));
  return names;
}

std::set<std::string> running_on(const World::Machine& machine) {
  std::set<std::string> names;
  for (const FaultyEngine::Sighting& container : machine.engine.containers()) {
    if (container.is_running) names.insert(container.replica);
  }
  return names;
}

}  // namespace

void Invariants::follow_reservation(const State& state, const Replica* before, const Replica& after) {
  const std::string& name = after.meta.name;
  const bool had_reservation = before != nullptr && before->spec.reservation;
  const bool had_no_room = before == nullptr || !before->is_placed() || before->is_idle();
  // A replica whose reservation has expired may have found free room on the same node.
  const bool is_out_of_patience = had_reservation && before->spec.reservation->until <= world_->loop.now();
  const bool has_moved =
      had_reservation && (before->spec.node != after.spec.node || (after.is_idle() && !after.is_stopping()));
  if (has_moved) ++seen_["reservations given up"];
  if (after.spec.reservation || had_no_room || has_moved || is_out_of_patience) {
    awaited_[name] = awaited_by(after);
    // A reservation that is written again may still name a victim whose stable name has since gone to another.
    std::erase_if(awaited_[name], [&](const std::string& one) {
      const Replica* bearer = replica_called(state, one);
      return had_reservation && bearer != nullptr && !bearer->is_stopping();
    });
  } else if (had_reservation) {
    // Victims that were added by a write that was then lost are no victims.
    const Strings stored = awaited_by(*before);
    std::erase_if(awaited_[name], [&](const std::string& one) { return std::ranges::count(stored, one) == 0; });
  }
  if (before != nullptr && (!before->is_idle() || after.is_idle())) return;
  if (before != nullptr) ++seen_["stopped replicas started"];
  // The replica has room of its own again, or is a new bearer of a stable name.
  if (before == nullptr) notices_.erase(name);
  for (auto& [claimant, names] : awaited_) std::erase(names, name);
}

void Invariants::follow_stop(const State& state, const Replica& before, const Replica& after) {
  const Stop& stop = *after.spec.stop;
  if (stop.reason.cause == StopCause::slice_over) ++seen_["slices ended"];
  const bool is_tenants = after.meta.ns == World::tenant;
  if (is_tenants) check_tenants_stop(state, after);
  // A request to scale down may bring a policy of its own, and a project's is cut down to its Quota.
  const StopPolicy policy = is_tenants || (stop.reason.cause == StopCause::scaled_down && !stop.policy.hook.empty())
                                ? stop.policy
                                : written_terms(state, after).stop;
  notices_.erase(after.meta.name);
  if (before.status.phase == Phase::running && !before.is_idle() && !before.spec.reservation)
    notices_[after.meta.name] = {!policy.hook.empty(), policy.wait, world_->loop.now()};

  // Nobody has to wait for a victim that was itself still waiting.
  if (stop.reason.cause == StopCause::seized && !before.spec.reservation)
    check_seizure(state, after, split(stop.reason.detail, '/').back());
}

void Invariants::check_seizure(const State& state, const Replica& victim, std::string_view claimant) {
  ++seen_["seizures"];
  std::optional<std::int64_t> best;
  for (const ObjectPtr& object : state.list(Replica::info())) {
    const Replica& other = *object->as<Replica>();
    if (other.spec.node != victim.spec.node || std::ranges::count(awaited_by(other), victim.meta.name) == 0 ||
        (other.owner() == nullptr ? other.meta.name : other.owner()->name) != claimant)
      continue;
    if (check_giving_back(state, victim, other)) return;
    if (written_priority(state, other) == written_priority(state, victim) && check_loan(state, victim, other)) return;
    best = std::min(best.value_or(worst_priority), written_priority(state, other));
  }
  require(best.has_value(), "a victim's room goes to its claimant in the same change", victim.meta.name);
  require(!claimant.starts_with(World::tenant) || written_priority(state, victim) > usual_priority,
          "a project seizes nothing of the default priority or a better one", victim.meta.name);
  require(best < written_priority(state, victim), "a victim is less important than its claimant", victim.meta.name);
}

void Invariants::hook_tried(std::string_view action, const std::string& replica) {
  if (Notice* notice = lookup(notices_, replica); notice != nullptr && action == "PRE_STOP") {
    notice->is_hook_due = false;
    notice->taken = Time::min();
  }
  if (action != "POST_STOP") return;
  for (const World::Machine& machine : world_->machines)
    require(!running_on(machine).contains(replica), "POST_STOP comes after the exit", replica);
}

void Invariants::hook_took(std::string_view action, const std::string& replica) {
  if (Notice* notice = lookup(notices_, replica); notice != nullptr && action == "PRE_STOP")
    notice->taken = world_->loop.now();
}

void Invariants::check_notice(const std::string& replica) {
  const Notice* notice = lookup(notices_, replica);
  if (notice == nullptr) return;
  if (notice->taken != Time()) ++seen_[notice->taken > Time() ? "stops after a hook" : "stops after a dead hook"];
  require(!notice->is_hook_due, "PRE_STOP is tried before SIGTERM", replica);
  require(world_->loop.now() >= std::max(notice->began, notice->taken) + notice->wait,
          "the wait is over before SIGTERM", replica);
}

void Invariants::check_fit(const Strings& replicas, const std::string& node, std::string_view what) {
  std::int64_t cpu_millis = 0;
  std::vector<HostPort> ports;
  for (const std::string& name : replicas) {
    const Needs& needs = needs_.at(name);
    // What was written off with a fenced node is not waited for just for its CPU.
    const auto* replica = world_->state() == nullptr ? nullptr : replica_called(*world_->state(), name);
    if (replica != nullptr || !allows_unknown_data_) cpu_millis += needs.resources.cpu_millis;
    for (const HostPort& port : needs.ports) {
      if (port.clashes_with_any(ports))
        require(false, fmt::format("a host port has one user among {}", what),
                fmt::format("{} on {}", join(replicas, ", "), node));
      ports.push_back(port);
    }
  }
  if (cpu_millis > World::cpu_millis_each) require(false, fmt::format("there is CPU for {}", what), node);
}

void Invariants::check_reservations(const State& state, const Objects& all) {
  for (const World::Machine& machine : world_->machines) {
    Strings now;
    Strings later;
    Strings awaited;
    for (const ObjectPtr& object : all) {
      const Replica& replica = *object->as<Replica>();
      if (replica.spec.node != machine.name || replica.is_idle()) continue;
      if (!replica.spec.reservation) now.push_back(replica.meta.name);
      later.push_back(replica.meta.name);
      std::ranges::copy(awaited_by(replica), std::back_inserter(awaited));
    }
    std::erase_if(later, [&](const std::string& name) {
      return std::ranges::count(awaited, name) > 0 && replica_called(state, name)->is_stopping();
    });
    check_fit(now, machine.name, "those that may run");
    check_fit(later, machine.name, "those that stay when the victims have gone");
  }
}

void Invariants::check_load(const World::Machine& machine) {
  const std::set<std::string> running = running_on(machine);
  check_fit({running.begin(), running.end()}, machine.name, "those that run");
  for (const std::string& name : running) {
    for (const std::string& victim : awaited_[name])
      require(!running.contains(victim), "a claimant starts only when its victims have exited", name);
  }
}

}  // namespace drover::sim
