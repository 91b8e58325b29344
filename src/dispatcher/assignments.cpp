#include "dispatcher/assignments.hpp"

#include "dispatcher/run_orders.hpp"
#include "dispatcher/service_variables.hpp"
#include "lifecycle/state.hpp"
#include "model/config.hpp"
#include "state/indexes/networks.hpp"
#include "state/inputs.hpp"
#include "state/stacks.hpp"
#include "state/tenancy.hpp"
#include "state/traffic.hpp"
#include "state/volume_location.hpp"

namespace drover {
namespace {

bool is_to_be_removed(const Replica& replica) {
  return replica.is_terminating() && replica.spec.stop->remains == Remains::removed;
}

bool is_to_rest(const Replica& replica) {
  if (replica.is_terminating()) return replica.spec.stop->remains == Remains::kept;
  // A container from `docker run` starts only on order, or by a restart policy that is not ours to overrule.
  return !replica.spec.manual && is_in<lifecycle::Reserved, lifecycle::Stopped, lifecycle::Done>(replica);
}

wire::ManualOrders manual_orders_for(const Replica& replica) {
  wire::ManualOrders orders{replica.spec.manual->name, replica.spec.manual->platform};
  if (!replica.status.containers.empty()) orders.id = replica.status.containers.front().id;
  if (replica.spec.start && is_started(replica)) orders.start = *replica.spec.start;
  return orders;
}

NameMap<std::int64_t> ended_containers_of(const Replica& replica) {
  NameMap<std::int64_t> exit_codes;
  for (const ContainerStatus& container : replica.status.containers) {
    if (container.has_ended) exit_codes[container.name] = container.exit_code.value_or(0);
  }
  return exit_codes;
}

Strings kept_volumes_of(const State& state, const Replica& replica) {
  Strings names;
  for (const Volume* volume : volumes_of(state, replica)) {
    // A simulated node forgets its volumes when it restarts.
    if (volume->status.seen && !state.node(replica.spec.node)->node->is_simulated())
      names.push_back(volume->on_engine().engine_name);
  }
  return names;
}

/// What one ready replica of the same workload listens on, if the replica has yet to run. A Compose service need not
/// declare its ports, so this is the only sign of when a new replica without a health check can take requests.
std::vector<std::int64_t> ports_of_ready_sibling(const State& state, const Replica& replica) {
  const Workload* owner = state.owner_of(replica);
  if (owner == nullptr || replica.status.ready || state.replicas_of(*owner).ready == 0) return {};
  const auto& siblings = state.replicas_of(*owner).all;
  const auto ready = std::ranges::find_if(siblings, &Replica::is_ready);
  if (ready == siblings.end()) return {};
  // The containers of a replica share one network, so each that reports ports reports them all.
  for (const ContainerStatus& container : (*ready)->status.containers) {
    if (!container.listening.empty()) return container.listening;
  }
  return {};
}

void add_service_orders(const State& state, const Replica& replica, wire::Assignment& assignment) {
  const auto* node = state.get<Node>("", replica.spec.node);
  if (node == nullptr || replica.spec.manual) return;
  assignment.aliases = engine_aliases_of(state, replica);
  if (!replica.spec.run && !node->is_simulated() && has_fallback_service(state, replica))
    assignment.awaited_ports = ports_of_ready_sibling(state, replica);
}

wire::HostPathRules host_path_rules_in(const State& state, std::string_view ns) {
  wire::HostPathRules rules{state.limits_of(ns).allow.host_paths};
  for (const ObjectPtr& quota : state.list(Quota::info())) {
    for (const AllowedPath& entry : quota->as<Quota>()->spec.allow.host_paths) {
      if (!entry.read_only && std::ranges::count(rules.writable, entry.path) == 0) rules.writable.push_back(entry.path);
    }
  }
  return rules;
}

wire::Bundle bundle_of(const State& state, const RevisionView& view) {
  const std::string& ns = view.revision->meta.ns;
  wire::Bundle bundle{view.revision->spec.replica_template};
  if (const auto* known = state.get<Namespace>("", ns)) bundle.namespace_uid = known->meta.uid;
  for (const Input& input : view.needs.inputs) {
    std::optional<NameMap<Bytes>> values = values_for(state, *view.revision, input);
    // Pinned values come first among the inputs, so they win where a Secret holds a login too.
    if (values) (input.kind == &Secret::info() ? bundle.secrets : bundle.config_maps)[input.name].merge(*values);
  }
  for (const std::string& name : view.needs.volumes) {
    if (const auto* volume = state.get<Volume>(ns, name)) bundle.volumes[name] = volume->on_engine();
  }
  for (const std::string& name : view.needs.networks) {
    if (const Network* network = state.index<NetworkIndex>().called(name))
      bundle.networks.push_back({network->meta.uid, network->spec});
  }
  return bundle;
}

}  // namespace

bool has_confined_host_paths(const State& state, const Replica& replica) {
  return is_by_project(state, replica) && !state.limits_of(replica.meta.ns).allow.privileged &&
         mounts_host_paths(state.revision_of(replica).revision->spec.replica_template);
}

bool changes_assignment(const Replica& before, const Replica& after) {
  const auto told = [](const Replica& replica) {
    return std::tuple(replica.is_assigned(), is_to_be_removed(replica), is_to_rest(replica),
                      ended_containers_of(replica), replica.meta.owners->size(), replica.spec.address,
                      replica.spec.memory_cap);
  };
  return told(before) != told(after) || before.spec.revision != after.spec.revision ||
         (after.spec.manual ? !same(manual_orders_for(before), manual_orders_for(after))
                            : before.status.starts != after.status.starts);
}

void add_assignment(const State& state, const Replica& replica, wire::Assignments& message) {
  const Metadata& meta = replica.meta;
  wire::Assignment& assignment = message.replicas.emplace_back(
      wire::Assignment{meta.uid, meta.ns, meta.name, replica.owner() == nullptr ? "" : replica.owner()->name,
                       replica.spec.identity_slot, replica.spec.revision});
  if (*meta.labels != state.revision_of(replica).revision->spec.replica_template.labels)
    assignment.labels = *meta.labels;
  assignment.terminate = is_to_be_removed(replica);
  assignment.rest = is_to_rest(replica);
  if (!replica.spec.manual) assignment.starts = replica.status.starts;
  assignment.gpus = replica.spec.gpus;
  assignment.address = replica.spec.address;
  assignment.memory_cap = replica.spec.memory_cap;
  if (has_confined_host_paths(state, replica)) assignment.host_paths.emplace(host_path_rules_in(state, meta.ns));
  assignment.kept_volumes = kept_volumes_of(state, replica);
  assignment.stop_timeout =
      replica.spec.stop ? replica.spec.stop->policy.timeout : state.terms_of(replica).stop.timeout;
  if (const Workload* owner = state.owner_of(replica))
    assignment.exclusive = owner->spec.at_most.has_value() || owner->spec.is_ordinal();
  // A node that comes up with no server cannot know whether the standby has taken over meanwhile.
  if (!assignment.kept_volumes.empty())
    assignment.exclusive |= std::ranges::any_of(
        volumes_of(state, replica), [](const Volume* volume) { return static_cast<bool>(volume->status.standby); });
  if (replica.spec.manual) assignment.manual.emplace(manual_orders_for(replica));
  if (replica.spec.run) assignment.run.emplace({replica.spec.run->index});
  assignment.run_orders = run_orders_for(state, replica);
  add_service_orders(state, replica, assignment);
  assignment.ended = ended_containers_of(replica);
  if (message.complete && !replica.status.containers.empty()) message.last_statuses[meta.uid] = replica.status;
  if (const auto [entry, fresh] = message.bundles.try_emplace(qualified(meta.ns, replica.spec.revision)); fresh) {
    entry->second = bundle_of(state, state.revision_of(replica));
    entry->second.service_variables = service_variables_for(state, replica);
    const Workload* owner = state.owner_of(replica);
    if (const Object* member = owner == nullptr ? nullptr : stack_member_behind(state, *owner))
      entry->second.stack = stack_of(*member);
  }
}

std::vector<const Replica*> readers_of(const State& state, const Object& input) {
  const std::string& ns = input.meta.ns;
  std::set<std::string_view> revisions;
  for (const ObjectPtr& revision : state.list(Revision::info(), ns)) {
    const auto is_this = [&](const Input& read) {
      return read.is_login && read.kind == &input.kind() && read.name == input.meta.name;
    };
    if (std::ranges::any_of(state.revision(ns, revision->meta.name).needs.inputs, is_this))
      revisions.insert(revision->meta.name);
  }
  std::vector<const Replica*> readers;
  if (revisions.empty()) return readers;
  for (const Replica* replica : state.view<Replica>(ns)) {
    if (replica->is_assigned() && revisions.contains(replica->spec.revision)) readers.push_back(replica);
  }
  return readers;
}

std::vector<const Replica*> replicas_running(const State& state, const Revision& revision) {
  const std::string& ns = revision.meta.ns;
  const Workload* owner =
      revision.meta.owners->empty() ? nullptr : state.get<Workload>(ns, revision.meta.owners->front().name);
  std::vector<const Replica*> replicas;
  const std::int64_t users = state.revision(ns, revision.meta.name).users;
  const auto add_from = [&](const ReplicaGroup& group) {
    std::ranges::copy_if(group.members(), std::back_inserter(replicas),
                         [&](const Replica* replica) { return replica->spec.revision == revision.meta.name; });
  };
  if (owner != nullptr) add_from(state.replicas_of(*owner));
  // Some may have been released, and of those some adopted by another workload.
  if (std::ssize(replicas) < users) add_from(state.orphans_in(ns));
  if (std::ssize(replicas) < users) {
    for (const ObjectPtr& other : state.list(Workload::info(), ns)) {
      if (other.get() != owner && std::ssize(replicas) < users) add_from(state.replicas_of(*other->as<Workload>()));
    }
  }
  std::erase_if(replicas, [](const Replica* replica) { return !replica->is_assigned(); });
  return replicas;
}

}  // namespace drover
