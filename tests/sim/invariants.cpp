#include "sim/invariants.hpp"

#include "wire/labels.hpp"

namespace drover::sim {
namespace {

std::string record_key(const json::object& container_labels) {
  return "drover.dev/replicas/default/" + Peek(container_labels)[labels::replica].text();
}

template <class Wanted>
std::int64_t count_replicas(const State& state, Wanted wanted) {
  return std::ranges::count_if(state.list(Replica::info()),
                               [&](const ObjectPtr& object) { return wanted(*object->as<Replica>()); });
}

}  // namespace

void Invariants::require(bool holds, std::string_view what, std::string_view subject) {
  if (!holds && violation_.empty())
    violation_ =
        fmt::format("at {}, this did not hold for {}: {}", format_duration(world_->loop.uptime()), subject, what);
}

void Invariants::changed(const Change& change) {
  const State* state = world_->state();
  const Replica* after = change.after ? change.after->as<Replica>() : nullptr;
  if (state == nullptr || after == nullptr || !violation_.empty()) return;
  require(change.before || state->list(Replica::info()).size() < 500, "replicas are not made without end",
          after->meta.name);
  const Replica* before = change.before ? change.before->as<Replica>() : nullptr;
  require(before == nullptr || !before->is_placed() || before->spec.node == after->spec.node,
          "a replica never changes its node", after->meta.name);
  require(before == nullptr || !before->is_stopping() || after->is_stopping(), "a stop is never taken back",
          after->meta.name);

  const Workload* owner = state->owner_of(*after);
  if (owner == nullptr) return;
  const auto is_sibling = [&](const Replica& replica) {
    return replica.owner() != nullptr && replica.owner()->uid == owner->meta.uid;
  };
  if (after->is_placed() && (before == nullptr || !before->is_placed())) check_arrival(*state, *owner, *after);
  // A successor takes the place of one that goes in the same change, so it adds none.
  if (before == nullptr && after->spec.seat == after->meta.name) {
    require(count_replicas(*state, is_sibling) <= owner->spec.at_most.value_or(most_replicas),
            "none is added past atMost", owner->meta.name);
  }
  if (before != nullptr && before->is_ready() && after->spec.stop && !after->spec.stop->reason.ends_with("deleted")) {
    const auto is_ready_sibling = [&](const Replica& replica) { return is_sibling(replica) && replica.is_ready(); };
    const auto is_staying = [&](const Replica& replica) { return is_sibling(replica) && !replica.is_stopping(); };
    const bool has_successor = after->spec.stop->reason != "scaled down" && !after->spec.stop->replace;
    const std::int64_t floor =
        has_successor ? std::min(owner->spec.floor, count_replicas(*state, is_staying)) : owner->spec.floor;
    require(count_replicas(*state, is_ready_sibling) >= floor, "a ready replica is stopped only above the floor",
            owner->meta.name);
  }
}

void Invariants::check_arrival(const State& state, const Workload& owner, const Replica& replica) {
  const Node& node = *state.get<Node>("", replica.spec.node);
  const Placement& placement = owner.spec.placement;
  require(node.is_ready() && node.spec.availability == Availability::active, "only a ready, active node gets a replica",
          node.meta.name);
  require(placement.groups.empty() ||
              std::ranges::find_first_of(placement.groups, node.spec.groups) != placement.groups.end(),
          "it is in its groups", replica.meta.name);
  const auto is_beside = [&](const Replica& other) {
    return other.spec.node == node.meta.name && state.owner_of(other) == &owner;
  };
  require(count_replicas(state, is_beside) <= placement.slots.value_or(most_replicas), "slots hold", replica.meta.name);
  const auto clashes = [&](const Replica& other) {
    const auto shuns = [&](const Replica& one, const Replica& two) {
      const Workload* its = state.owner_of(one);
      return its != nullptr && !its->spec.placement.affinity.empty() && two.meta.labels->at("app") == "plain";
    };
    return other.spec.node == node.meta.name && (shuns(replica, other) || shuns(other, replica));
  };
  require(count_replicas(state, clashes) == 0, "a hard exclusion binds both ways", replica.meta.name);
}

void Invariants::check_what_runs() {
  std::int64_t unique = 0;
  for (const World::Machine& machine : world_->machines) {
    std::set<std::string> gpus;
    for (const FaultyEngine::Sighting& container : machine.engine.containers()) {
      if (!container.is_running) continue;
      unique += container.labels.at(labels::workload) == "one" ? 1 : 0;
      if (const std::string* gpu = lookup(container.labels, labels::gpus))
        require(gpus.insert(*gpu).second, "no GPU is shared", machine.name);
    }
  }
  require(unique <= 1, "only one runs, through any partition", "one");
}

void Invariants::creating(const json::object& container_labels) {
  require(ever_stored_.contains(record_key(container_labels)), "a node is sent only what is durable",
          record_key(container_labels));
}

void Invariants::stopping(const json::object& container_labels) {
  const std::string* record = lookup(world_->store.records, record_key(container_labels));
  const bool is_wanted = record != nullptr && record->find(R"("step":"Terminating")") == std::string::npos;
  // Those of "pair" share a network, and are also stopped to join a new one.
  require(!is_wanted || record->find(R"("revision":"pair-)") != std::string::npos,
          "a container is stopped only by a durable decision", record_key(container_labels));
}

void Invariants::check_room(const State& state) {
  NameMap<Resources> used;
  NameMap<std::vector<HostPort>> ports;
  for (const ObjectPtr& object : state.list(Replica::info())) {
    const Replica& replica = *object->as<Replica>();
    require(replica.owner() == nullptr || state.owner_of(replica) != nullptr, "its owner exists", replica.meta.name);
    if (!replica.is_placed()) continue;
    const Needs needs = needs_of(state.get<Revision>(replica.meta.ns, replica.spec.revision)->spec.replica_template);
    used[replica.spec.node] += needs.resources;
    for (const HostPort& port : needs.ports) {
      require(!port.clashes_with_any(ports[replica.spec.node]), "a host port has one user", replica.spec.node);
      ports[replica.spec.node].push_back(port);
    }
  }
  for (const NodeView* node : state.nodes_by_load()) {
    require(node->used == used[node->name], "the index of what is used is right", node->name);
    require(used[node->name].cpu_millis <= node->allocatable.cpu_millis, "no more CPU is handed out than there is",
            node->name);
  }
}

void Invariants::check_data() {
  for (const World::Machine& machine : world_->machines) {
    require(machine.engine.stranger_is_untouched(), "a container that is not ours is never touched", machine.name);
    for (const auto& [name, its_labels] : machine.engine.volumes()) {
      if (!its_labels.contains(labels::uid))
        require(volume_homes_.emplace(name, machine.name).first->second == machine.name, "a volume is on one node",
                name);
    }
    for (const auto& [name, home] : volume_homes_)
      require(home != machine.name || machine.engine.volumes().contains(name), "data is never destroyed", name);
    NameMap<std::string> writers;
    for (const FaultyEngine::Sighting& container : machine.engine.containers()) {
      for (const std::string& source : container.is_running ? container.sources : Strings()) {
        require(writers.emplace(source, container.uid).first->second == container.uid, "data has one writer at a time",
                source);
      }
    }
  }
}

void Invariants::check() {
  if (std::exchange(checked_commits_, world_->store.commits) != world_->store.commits) {
    for (const auto& [key, value] : world_->store.records) ever_stored_.insert(key);
  }
  std::int64_t happenings = 0;
  for (const World::Machine& machine : world_->machines) happenings += machine.engine.happenings();
  if (std::exchange(checked_happenings_, happenings) != happenings) {
    check_data();
    check_what_runs();
  }
  require(world_->store.revision < 20'000, "nothing goes round in circles", "the store");
  const State* state = world_->state();
  if (state != nullptr && std::exchange(checked_revision_, world_->revision()) != world_->revision())
    check_room(*state);
}

void Invariants::check_settled() {
  const State& state = *world_->state();
  for (const World::Machine& machine : world_->machines) {
    std::set<std::string> placed;
    for (const Replica* replica : state.node(machine.name)->replicas) {
      placed.insert(replica->meta.uid);
      require(replica->is_ready(), "each placed replica is ready", replica->meta.name + " " + replica->status.message);
    }
    std::set<std::string> running;
    for (const FaultyEngine::Sighting& container : machine.engine.containers()) {
      require(placed.contains(container.uid), "no container is left over", machine.name);
      if (container.is_running) running.insert(container.uid);
    }
    require(running == placed, "each placed replica runs", machine.name);
    for (const auto& [name, its_labels] : machine.engine.volumes()) {
      const std::string* uid = lookup(its_labels, labels::uid);
      require(uid == nullptr || placed.contains(*uid), "no scratch volume is left over", name);
      const bool is_known = state.get<Volume>("default", std::string_view(name).substr(name.rfind('_') + 1)) != nullptr;
      require(uid != nullptr || is_known || allows_unknown_data_, "the server knows of all data", name);
    }
  }
}

}  // namespace drover::sim
