// How a State's indexes follow each change.

#include <type_traits>

#include "lifecycle/state.hpp"
#include "model/built_in_kinds.hpp"
#include "state/fair_usage.hpp"
#include "state/state.hpp"
#include "state/tenancy.hpp"

namespace drover {
namespace {

template <class Map>
void set_entry(Map& map, const typename Map::key_type& key, typename Map::mapped_type value, Sign sign) {
  if (sign == Sign::in) {
    map[key] = value;
  } else {
    map.erase(key);
  }
}

}  // namespace

template <class Change>
void State::change_node(const std::string& name, Change change) {
  NodeView& view = indexes_.nodes[name];
  view.name = name;
  indexes_.nodes_by_load.erase(&view);
  change(view);
  if (view.node != nullptr) {
    indexes_.nodes_by_load.insert(&view);
  } else if (view.replicas.empty() && view.idle.empty()) {
    indexes_.nodes.erase(name);
  }
}

void State::index_footprint(const Object& object, Sign sign) {
  Ledger* ledger = lookup(indexes_.ledgers, object.meta.ns);
  if (ledger == nullptr) return;
  if (sign == Sign::in) return ledger->add(object);
  ledger->remove(object);
  if (ledger->empty()) indexes_.ledgers.erase(object.meta.ns);
}

void State::index_membership(const Object& object, Sign sign) {
  for (const OwnerReference& owner : *object.meta.owners) indexes_.dependents.file(owner.uid, object, sign);
  if (const std::string_view stack = stack_of(object); !stack.empty())
    indexes_.stacked.file(qualified(object.meta.ns, stack), object, sign);
}

template <class T>
void State::index_as(const Object& object, Sign sign) {
  // Events have a bound of their own, and replicas are grouped by owner in a ReplicaGroup.
  if constexpr (!std::is_same_v<T, Event>) index_footprint(object, sign);
  if constexpr (!std::is_same_v<T, Replica>) index_membership(object, sign);
  index_kind(static_cast<const T&>(object), sign);
}

State::Indexer State::indexer_for(const Kind& kind) {
#define DROVER_INDEXER_ENTRY(T) {&T::info(), &State::index_as<T>},
  static const std::map<const Kind*, Indexer> built_in{DROVER_BUILT_IN_KINDS(DROVER_INDEXER_ENTRY)};
#undef DROVER_INDEXER_ENTRY
  const Indexer* own = lookup(built_in, &kind);
  return own == nullptr ? &State::index_as<Object> : *own;
}

void State::index_kind(const Batch& batch, Sign sign) {
  for (const OwnerReference& owner : *batch.meta.owners) indexes_.batches.file(owner.uid, batch, sign);
  index_terms(batch, batch.status.terms, sign);
}

void State::index_kind(const Quota& quota, Sign sign) {
  indexes_.quotas.file(quota.meta.ns, quota, sign);
  add_to_tally(indexes_.priorities, quota.spec.default_priority.value_or(quota.spec.best_priority.value_or(0)), sign);
}

void State::index_dependencies(const Object& object, const std::vector<Dependency>& dependencies, Sign sign) {
  for (const Dependency& one : dependencies)
    indexes_.awaiters.file(qualified(object.meta.ns, one.title()), object, sign);
}

void State::index_terms(const Object& object, const SchedulingTerms& terms, Sign sign) {
  if (terms.priority) add_to_tally(indexes_.priorities, *terms.priority, sign);
  if (terms.placement.is_anti_affine_to()) set_entry(indexes_.anti_affine_workloads, &object, &terms, sign);
}

void State::index_mounts(const Object& object, const Template& pod, Sign sign) {
  for (const std::string& volume : pod.volume_names())
    indexes_.mounters.file(qualified(object.meta.ns, volume), object, sign);
}

void State::index_container(const Replica& replica, Sign sign) {
  indexes_.container_names.file(replica.spec.manual->name, replica, sign);
  const std::string id = replica.docker_id(manual_container);
  set_entry(indexes_.container_ids, id, &replica, sign);
  const bool has_run = !replica.status.containers.empty() && replica.status.containers.front().started != Time();
  if (is_in<lifecycle::Stopped>(replica) && !has_run) set_membership(indexes_.unstarted, &replica, sign);
}

void State::index_holding(const Replica& replica, const RevisionView& revision, Sign sign) {
  NameMap<Holding>& users = indexes_.holdings[replica.meta.ns];
  Holding& held = users[replica.spec.user];
  held.add(holding_of(revision, &replica), static_cast<int>(sign));
  if (held.replicas == 0) users.erase(replica.spec.user);
  if (users.empty()) indexes_.holdings.erase(replica.meta.ns);
}

void State::index_kind(const Workload& workload, Sign sign) {
  const WorkloadSpec& spec = workload.spec;
  if (!spec.selector.empty()) indexes_.selecting.file(workload.meta.ns, workload, sign);
  index_terms(workload, spec, sign);
  index_dependencies(workload, spec.dependencies, sign);
  // A Job stands for its workload, and each container from `docker run` has a template of its own.
  if (spec.mode == Mode::managed) index_mounts(workload, spec.replica_template, sign);
  for (const auto& [title, version] : workload.status.inputs)
    indexes_.readers.file(qualified(workload.meta.ns, title), workload, sign);
  if (spec.per != Per::cluster || spec.is_auto()) set_membership(indexes_.node_following, &workload, sign);
}

void State::index_kind(const Job& job, Sign sign) {
  index_dependencies(job, job.spec.dependencies, sign);
  if (!job.status.has_ended()) index_mounts(job, job.spec.replica_template, sign);
  if (job.status.phase != JobPhase::waiting) return;
  for (const std::string& name : job.spec.after) indexes_.followers.file(qualified(job.meta.ns, name), job, sign);
}

void State::index_kind(const Node& node, Sign sign) {
  change_node(node.meta.name, [&](NodeView& view) {
    view.node = sign == Sign::in ? &node : nullptr;
    view.allocatable = Resources::of(node.status.allocatable);
  });
  if (node.is_lost() || node.spec.availability == Availability::draining)
    set_membership(indexes_.unsettled_nodes, &node, sign);
  if (!node.attribute("namespace").empty()) indexes_.kept_nodes += static_cast<int>(sign);
  if (node.status.network.subnet) set_membership(indexes_.subnets, node.status.network.subnet.first, sign);
  for (const auto& [volume, user] : node.status.volumes) indexes_.nodes_by_volume.file(volume, node, sign);
}

void State::index_kind(const Replica& replica, Sign sign) {
  const std::string key = replica.owner() == nullptr ? qualified(replica.meta.ns, "") : replica.owner()->uid;
  ReplicaGroup& members = indexes_.groups[key];
  members.count(replica, sign);
  if (members.empty()) indexes_.groups.erase(key);

  RevisionView* revision = lookup(indexes_.revisions, qualified(replica.meta.ns, replica.spec.revision));
  ensure(revision != nullptr);
  revision->users += static_cast<int>(sign);
  if (replica.spec.manual) index_container(replica, sign);
  for (const auto& [network, aliases] : replica.spec.networks.or_default())
    indexes_.plugged.file(network, replica, sign);
  if (replica.spec.address && replica.is_ready()) {
    LabelCounts& endpoints = indexes_.endpoints[replica.meta.ns];
    endpoints.count(*replica.meta.labels, sign);
    if (endpoints.empty()) indexes_.endpoints.erase(replica.meta.ns);
  }
  if (!replica.is_placed()) return;
  change_node(replica.spec.node, [&](NodeView& view) { view.count(replica, revision->needs, sign); });
  if (replica.is_idle()) return;
  if (is_metered(replica)) index_holding(replica, *revision, sign);
  Resources& used = indexes_.used[replica.meta.ns];
  const Resources charge = charge_for(*revision, replica.spec.memory_cap);
  if (sign == Sign::in) {
    used += charge;
  } else {
    used -= charge;
  }
  if (used.replicas == 0) indexes_.used.erase(replica.meta.ns);
}

void State::index_kind(const Revision& revision, Sign sign) {
  if (revision.spec.terms) index_terms(revision, *revision.spec.terms, sign);
  const std::string key = qualified(revision.meta.ns, revision.meta.name);
  RevisionView& view = indexes_.revisions[key];
  view.revision = sign == Sign::in ? &revision : nullptr;
  if (sign == Sign::in) {
    view.needs = needs_of(revision.spec.replica_template);
  } else if (view.users == 0) {
    indexes_.revisions.erase(key);
  }
}

}  // namespace drover
