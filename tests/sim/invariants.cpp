#include "sim/invariants.hpp"

#include "wire/labels.hpp"

namespace drover::sim {
namespace {

std::string record_key(const json::object& container_labels) {
  const Peek given(container_labels);
  return fmt::format("drover.dev/replicas/{}/{}", given[labels::ns].text(), given[labels::replica].text());
}

template <class Wanted>
std::int64_t count_replicas(const State& state, Wanted wanted) {
  return std::ranges::count_if(state.list(Replica::info()),
                               [&](const ObjectPtr& object) { return wanted(*object->as<Replica>()); });
}

bool awaits(const Replica& claimant, const Replica& other) {
  return std::ranges::count(claimant.spec.reservation.or_default().awaits, qualified(other.meta.ns, other.meta.name)) >
         0;
}

bool is_named_by_a_request(const State& state, const Replica& replica) {
  return std::ranges::any_of(state.list(ScaleRequest::info()), [&](const ObjectPtr& one) {
    return std::ranges::count(one->as<ScaleRequest>()->status.actions, replica.meta.name, &ScaleAction::replica) > 0;
  });
}

/// A request first lets the workload settle and then adds, all in one change.
bool is_just_asked_for(const State& state, const Replica& replica, Time now) {
  return replica.meta.created == now && is_named_by_a_request(state, replica);
}

bool holds_room(const Replica* replica) { return replica != nullptr && replica->is_placed() && !replica->is_idle(); }

}  // namespace

void Invariants::require(bool holds, std::string_view what, std::string_view subject) {
  if (!holds && violation_.empty())
    violation_ =
        fmt::format("at {}, this did not hold for {}: {}", format_duration(world_->loop.uptime()), subject, what);
}

void Invariants::changed(const Change& change) {
  if (on_change) on_change(change);
  const State* state = world_->state();
  if (state != nullptr && change.before && change.after) {
    if (const auto* workload = change.after->as<Workload>()) follow_rollout(*change.before->as<Workload>(), *workload);
    if (const auto* job = change.after->as<Job>()) follow_job(*change.before->as<Job>(), *job);
  }
  if (const auto* volume = change.object().as<Volume>(); volume != nullptr && volume->meta.is_being_deleted())
    doomed_volumes_.insert(volume->on_engine().engine_name);
  const Replica* after = change.after ? change.after->as<Replica>() : nullptr;
  if (state == nullptr || after == nullptr || !violation_.empty()) return;
  require(change.before || state->list(Replica::info()).size() < 500, "replicas are not made without end",
          after->meta.name);
  const Replica* before = change.before ? change.before->as<Replica>() : nullptr;
  require(before == nullptr || !before->is_placed() || before->spec.node == after->spec.node ||
              (before->spec.reservation && before->status.containers.empty()) ||
              (after->is_done() && !after->is_placed()),
          "only a claimant that has never run changes its node", after->meta.name);
  require(before == nullptr || !before->is_stopping() || after->is_stopping() ||
              (before->spec.stop->remains == Remains::kept && before->status.phase == Phase::stopped),
          "a stop is never taken back", after->meta.name);
  needs_.insert_or_assign(after->meta.name,
                          needs_of(state->get<Revision>(after->meta.ns, after->spec.revision)->spec.replica_template));
  follow_reservation(*state, before, *after);
  const bool begins_to_stop = before != nullptr && !before->is_stopping() && after->is_stopping();
  if (begins_to_stop) follow_stop(*state, *before, *after);
  if (before != nullptr) follow_departure(*before, *after);
  if (before != nullptr) follow_run(*before, *after);

  const Workload* owner = state->owner_of(*after);
  if (owner == nullptr) return;
  if (before == nullptr) check_new_replica(*state, *owner, *after);
  if (after->is_ready() && !before->is_ready()) note_ready(*owner, *after);
  if (holds_room(after) && (!holds_room(before) || before->spec.node != after->spec.node))
    check_arrival(*state, *owner, *after);
  // A successor takes the place of one that goes in the same change, so it adds none.
  if (before == nullptr ? after->spec.identity_slot == after->meta.name : before->is_idle() && !after->is_idle()) {
    const auto counts = [&](const Replica& replica) { return state->owner_of(replica) == owner && !replica.is_idle(); };
    require(count_replicas(*state, counts) <= owner->spec.at_most.value_or(most_replicas), "none is added past atMost",
            owner->meta.name);
  }
  // A replica that went on standby in the same change has left its place to a ready one.
  if (begins_to_stop && before->is_ready() && !after->spec.standby) check_floor(*state, *owner, *after);
}

void Invariants::note_ready(const Workload& owner, const Replica& replica) {
  if (replica.spec.manual) ++seen_["ready containers from docker run"];
  if (owner.meta.name.starts_with("shop")) ++seen_["ready replicas of an application"];
  if (is_among(owner.meta.name, "guest ranked later")) ++seen_["ready replicas of " + owner.meta.name];
}

void Invariants::check_floor(const State& state, const Workload& owner, const Replica& stopped) {
  const Stop& stop = *stopped.spec.stop;
  const StopCause cause = stop.reason.cause;
  if (cause == StopCause::deleted || cause == StopCause::workload_deleted || cause == StopCause::removed_by_docker ||
      cause == StopCause::slice_over)
    return;
  const auto is_ready = [&](const Replica& replica) { return state.owner_of(replica) == &owner && replica.is_ready(); };
  // Two in a replacement are one.
  const auto is_staying = [&](const Replica& replica) {
    return state.owner_of(replica) == &owner && !replica.is_stopping() && !replica.is_idle() &&
           replica.spec.replaces.empty() && !is_just_asked_for(state, replica, world_->loop.now());
  };
  const bool is_seized = cause == StopCause::seized;
  // A claimant of another namespace is named with that.
  if (is_seized && owner.meta.ns == World::tenant && cut(stop.reason.detail, '/')) {
    if (owner.spec.floor > 0) ++seen_["seizures through a project's floor"];
    return;
  }
  // A request may seize from a workload or scale it down, and then come to it again and give it a floor, all in one
  // change.
  const bool may_be_by_request = is_seized ? is_named_by_a_request(state, stopped) : cause == StopCause::scaled_down;
  std::int64_t floor = owner.spec.floor;
  for (const ObjectPtr& object : state.list(Batch::info())) {
    if (may_be_by_request && object->meta.created == world_->loop.now()) continue;
    const BatchSpec& batch = object->as<Batch>()->spec;
    if (batch.workload == owner.meta.name && batch.replicas > 0) floor = std::max(floor, batch.terms.floor.value_or(0));
  }
  if (is_seized && floor > 0) ++seen_["seizures above a floor"];
  const bool has_successor = !is_seized && cause != StopCause::scaled_down && !stop.replace;
  if (has_successor) floor = std::min(floor, count_replicas(state, is_staying));
  require(count_replicas(state, is_ready) >= floor, "a ready replica is stopped only above the floor",
          stopped.meta.name);
}

void Invariants::check_arrival(const State& state, const Workload& owner, const Replica& replica) {
  const Node& node = *state.get<Node>("", replica.spec.node);
  const Placement& placement = owner.spec.placement;
  check_company(state, owner, replica);
  require(node.is_ready() && node.spec.availability == Availability::active, "only a ready, active node gets a replica",
          node.meta.name);
  require(placement.groups.empty() ||
              std::ranges::find_first_of(placement.groups, node.spec.groups) != placement.groups.end(),
          "it is in its groups", replica.meta.name);
  const auto is_here = [&](const Replica& other) {
    return other.spec.node == node.meta.name && !other.is_idle() && !awaits(replica, other);
  };
  // A replica that waits for a sibling to exit shares a slot with it.
  const auto is_beside = [&](const Replica& other) {
    const auto is_awaited = [&](const Replica& some) { return awaits(other, some) && state.owner_of(some) == &owner; };
    return is_here(other) && state.owner_of(other) == &owner &&
           (&other == &replica || !other.spec.reservation || count_replicas(state, is_awaited) == 0);
  };
  require(count_replicas(state, is_beside) <= placement.slots.value_or(most_replicas), "slots hold", replica.meta.name);
  const auto clashes = [&](const Replica& other) {
    const auto shuns = [&](const Replica& one, const Replica& two) {
      const Workload* its = state.owner_of(one);
      return its != nullptr && its->meta.ns != World::tenant && !its->spec.placement.affinity.empty() &&
             two.meta.labels->at("app") == "plain";
    };
    return is_here(other) && (shuns(replica, other) || shuns(other, replica));
  };
  require(count_replicas(state, clashes) == 0, "a hard exclusion binds both ways", replica.meta.name);
}

void Invariants::check_what_runs() {
  std::int64_t unique = 0;
  std::set<std::string_view> ranks;
  for (const World::Machine& machine : world_->machines) {
    check_load(machine);
    std::set<std::string> gpus;
    for (const FaultyEngine::Sighting& container : machine.engine.containers()) {
      if (!container.is_running) continue;
      unique += container.labels.at(labels::workload) == "one" ? 1 : 0;
      if (container.replica.starts_with("ranked-"))
        require(ranks.insert(container.replica).second, "no two of a stable name run", container.replica);
      if (const std::string* gpu = lookup(container.labels, labels::gpus))
        require(gpus.insert(*gpu).second, "no GPU is shared", machine.name);
    }
  }
  require(unique <= 1, "only one runs, through any partition", "one");
}

void Invariants::creating(const json::object& container_labels) {
  require(world_->store.ever_stored.contains(record_key(container_labels)), "a node is sent only what is durable",
          record_key(container_labels));
}

void Invariants::stopping(const json::object& container_labels) {
  const std::string* record = lookup(world_->store.records, record_key(container_labels));
  if (record == nullptr) return;
  const auto says = [&](std::string_view text) { return record->find(text) != std::string::npos; };
  if (!says(Peek(container_labels)[labels::uid].text())) return;
  if (says(R"("step":"Terminating")")) return check_notice(Peek(container_labels)[labels::replica].text());
  const bool is_idle = says(R"("hasExited":true)") || (says(R"("state":"stopped")") && !says(R"("step":)"));
  // The containers of "pair" share a network, and are also stopped to join a new one.
  require(is_idle || says(R"("revision":"pair-)"), "a container is stopped only by a durable decision",
          record_key(container_labels));
}

void Invariants::check_room(const State& state, const Objects& all) {
  std::map<std::string_view, Resources> used;
  for (const ObjectPtr& object : all) {
    const Replica& replica = *object->as<Replica>();
    require(replica.owner() == nullptr || state.owner_of(replica) != nullptr, "its owner exists", replica.meta.name);
    if (holds_room(&replica)) used[replica.spec.node] += needs_.at(replica.meta.name).resources;
  }
  for (const NodeView* node : state.nodes_by_load())
    require(node->used == used[node->name], "the index of what is used is right", node->name);
  check_reservations(state, all);
}

void Invariants::check_data() {
  for (const World::Machine& machine : world_->machines) {
    require(machine.engine.stranger_is_untouched(), "a container that is not ours is never touched", machine.name);
    for (const auto& [name, its_labels] : machine.engine.volume_labels()) {
      if (!its_labels.contains(labels::uid) && !doomed_volumes_.contains(name))
        require(volume_homes_.emplace(name, machine.name).first->second == machine.name, "a volume is on one node",
                name);
    }
    for (const auto& [name, home] : volume_homes_)
      require(home != machine.name || machine.engine.volume_labels().contains(name) || doomed_volumes_.contains(name),
              "data is never destroyed", name);
    NameMap<std::string> writers;
    for (const FaultyEngine::Sighting& container : machine.engine.containers()) {
      for (const std::string& source : container.is_running ? container.sources : Strings()) {
        require(writers.emplace(source, container.uid).first->second == container.uid, "data has one writer at a time",
                source);
      }
    }
  }
}

void Invariants::acknowledged(std::int64_t entry) {
  ++seen_["acknowledged entries"];
  acknowledged_ = std::max(acknowledged_, entry);
  check_ledger();
}

void Invariants::check_ledger() {
  if (acknowledged_ == 0) return;
  const std::string* record = lookup(world_->store.records, "/configmaps/default/ledger");
  const auto entry = record == nullptr ? std::nullopt : cut(*record, '#');
  require(entry && parse_integer(split(entry->second, '"').front()) >= acknowledged_, "no acknowledged write is lost",
          "the ledger");
}

void Invariants::check_frozen_engines() {
  // The agent notices within 7 s. If it is cut off or dies before it can tell, 10 s of silence make the node Lost.
  constexpr Duration time_to_notice = 20s;
  const Duration now = world_->loop.uptime();
  const State* state = world_->state();
  if (state == nullptr) {
    server_steady_since_ = now;
    return;
  }
  for (const World::Machine& machine : world_->machines) {
    const std::optional<Duration> since = machine.engine.frozen_since();
    if (!since || now - std::max(*since, server_steady_since_) < time_to_notice) continue;
    if (std::exchange(checked_freezes_[machine.name], *since) != *since) ++seen_["long freezes of an engine"];
    const auto* node = state->get<Node>("", machine.name);
    require(node == nullptr || !node->is_ready(), "a node whose engine is frozen is not Ready", machine.name);
  }
}

void Invariants::check() {
  if (!violation_.empty()) return;
  check_frozen_engines();
  if (std::exchange(checked_commits_, world_->store.commits) != world_->store.commits) check_ledger();
  std::int64_t happenings = 0;
  for (const World::Machine& machine : world_->machines) happenings += machine.engine.happenings();
  if (std::exchange(checked_happenings_, happenings) != happenings) {
    check_data();
    check_what_runs();
  }
  require(world_->store.revision < 20'000, "nothing goes round in circles", "the store");
  const State* state = world_->state();
  if (state != nullptr && std::exchange(checked_revision_, world_->revision()) != world_->revision()) {
    const Objects all = state->list(Replica::info());
    check_room(*state, all);
    check_tenant(*state);
    check_addresses(*state, all);
  }
}

void Invariants::check_settled() {
  const State& state = *world_->state();
  for (const World::Machine& machine : world_->machines) {
    require(state.get<Node>("", machine.name)->is_ready(), "a node whose engine answers is Ready", machine.name);
    check_directory(state, machine);
    std::set<std::string> placed;
    for (const Replica* replica : state.node(machine.name)->replicas) {
      placed.insert(replica->meta.uid);
      require(replica->is_ready(), "each placed replica is ready", replica->meta.name + " " + replica->status.message);
    }
    std::set<std::string> known = placed;
    for (const Replica* replica : state.node(machine.name)->idle) known.insert(replica->meta.uid);
    std::set<std::string> running;
    for (const FaultyEngine::Sighting& container : machine.engine.containers()) {
      require(known.contains(container.uid), "no container is left over", machine.name);
      if (container.is_running) running.insert(container.uid);
    }
    require(running == placed, "each placed replica runs", machine.name);
    for (const auto& [name, its_labels] : machine.engine.volume_labels()) {
      const std::string* uid = lookup(its_labels, labels::uid);
      require(uid == nullptr || known.contains(*uid), "no scratch volume is left over", name);
      const bool is_known = state.get<Volume>("default", std::string_view(name).substr(name.rfind('_') + 1)) != nullptr;
      require(uid != nullptr || is_known || allows_unknown_data_, "the server knows of all data", name);
    }
  }
}

}  // namespace drover::sim
