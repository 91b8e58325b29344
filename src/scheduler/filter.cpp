#include "scheduler/filter.hpp"

#include "base/encoding.hpp"
#include "state/docker_view.hpp"
#include "state/gpus.hpp"
#include "state/indexes/services.hpp"
#include "state/policies.hpp"
#include "state/tenancy.hpp"

namespace drover {
namespace {

const Placement anywhere;

bool has(const NodeFilter::Gone& gone, const Replica* replica) { return std::ranges::count(gone, replica) > 0; }

}  // namespace

NodeFilter::NodeFilter(const State& state, const ReplicaGroup& group, const Workload* workload)
    : state_(state),
      group_(group),
      workload_(workload),
      placement_(workload == nullptr ? &anywhere : &workload->spec.placement) {}

Neighbour NodeFilter::newcomer() const {
  const Template& pod = revision_->revision->spec.replica_template;
  const std::string& name = workload_ == nullptr ? revision_->revision->meta.name : workload_->meta.name;
  return {name, name, pod.labels, pod};
}

void NodeFilter::consider(const RevisionView& revision, const SchedulingTerms& terms, const Replica* idle) {
  placement_ = &terms.placement;
  idle_ = idle;
  if (std::exchange(revision_, &revision) == &revision) return;
  images_ = ImageFit(state_, *revision.revision);
  docker_needs_ = docker_needs_of(state_, workload_, revision);
  policy_ = policy_for_new_replicas(state_, workload_, revision);
  charge_ = charge_for(revision, memory_cap_in(state_, ns()));
  const auto excludes_us = [us = newcomer()](const Rule& rule) {
    return rule.is_negated() && !rule.is_soft() && us.is_meant_by(rule);
  };
  anti_affine_workloads_.clear();
  anti_affine_terms_.clear();
  for (const auto& [object, theirs] : state_.anti_affine_workloads()) {
    if (object == workload_ || std::ranges::none_of(theirs->placement.affinity, excludes_us)) continue;
    if (!affinity_reaches(state_, *object, ns())) continue;
    const auto* other = object->as<Workload>();
    if (other == nullptr) {
      anti_affine_terms_.insert(theirs);
    } else {
      anti_affine_workloads_.push_back(other);
    }
  }
}

std::string NodeFilter::fingerprint() const {
  const Revision& revision = *revision_->revision;
  Strings parts{ns(), encode(*placement_), is_by_project(state_, revision) ? "by a project" : ""};
  const auto add = [&](std::string_view what, std::string_view value) { parts.push_back(qualified(what, value)); };
  for (const Rule& rule : placement_->affinity) {
    if (newcomer().is_meant_by(rule)) add("matches", rule.text());
  }
  for (const Workload* other : anti_affine_workloads_) {
    const ReplicaGroup& theirs = state_.replicas_of(*other);
    if (theirs.all.size() > theirs.pending.size()) add("repelled", other->meta.uid);
  }
  for (const auto& [object, terms] : state_.anti_affine_workloads()) {
    if (anti_affine_terms_.contains(terms)) add("repelled", object->meta.uid);
  }
  for (const auto& [image, pin] : revision.spec.images) add("architectures", join(pin.architectures, ","));
  for (const DockerNeed& need : docker_needs_) add("docker", name_of(need.feature));
  if (policy_ != nullptr) add("policy", engine_network_of(state_, needs()));
  for (const HostPort& port : needs().ports)
    add("port", fmt::format("{}:{}/{}", port.address, port.number, port.protocol));
  add("gpus", needs().wants_all_gpus ? "all" : join(needs().gpus, ","));
  add("gpu demand", needs().gpu_demand.in_words());
  // A larger share finds its memory on a smaller GPU, so it may fit where a smaller share does not.
  if (needs().gpu_demand.memory_bytes != 0)
    add("gpu share", std::to_string(gpu_share_of(needs().resources[gpu_resource])));
  add("volumes", join(needs().volumes, ","));
  add("engine volumes", join(needs().engine_volumes, ","));
  return hash_of(join(parts, "\n"));
}

const Object* NodeFilter::anti_affinity_on(const NodeView& node, const Gone& gone) const {
  for (const Workload* other : anti_affine_workloads_) {
    if (count_on(node, state_.replicas_of(*other), gone) > 0) return other;
  }
  if (anti_affine_terms_.empty()) return nullptr;
  const auto found = std::ranges::find_if(node.replicas, [&](const Replica* replica) {
    return !has(gone, replica) && anti_affine_terms_.contains(&state_.terms_of(*replica));
  });
  if (found == node.replicas.end()) return nullptr;
  const Workload* owner = state_.owner_of(**found);
  return owner == nullptr ? static_cast<const Object*>(*found) : owner;
}

const Resources& NodeFilter::reserved_on(const NodeView& node) const {
  static const Resources nothing;
  const ReservedRoom* room = lookup(reserved_, &node);
  return room == nullptr ? nothing : room->used;
}

void NodeFilter::reserve(const NodeView& node) {
  ReservedRoom& room = reserved_[&node];
  room.used += needs().resources;
  room.ports.insert(room.ports.end(), needs().ports.begin(), needs().ports.end());
  if (needs().resources[gpu_resource] > 0) room.gpu_needs.push_back(&needs());
  reserved_in_all_ += charge_;
}

std::int64_t NodeFilter::free_on(const NodeView& node, std::string_view resource, const Gone& gone) const {
  // One that a replica has may since have been claimed by another container, so GPUs are counted by name.
  if (resource == gpu_resource) {
    const ReservedRoom* room = lookup(reserved_, &node);
    return room == nullptr ? free_gpus_for(node, needs(), gone) : free_gpus_for(node, needs(), gone, room->gpu_needs);
  }
  std::int64_t free = node.allocatable[resource] - node.used[resource];
  for (const Replica* replica : gone) {
    if (replica->spec.node == node.name) free += state_.revision_of(*replica).needs.resources[resource];
  }
  return free - reserved_on(node)[resource];
}

bool NodeFilter::has_its_gpus(const NodeView& node, const Gone& gone) const {
  if (needs().resources[gpu_resource] == 0) return true;
  const Strings named = idle_ != nullptr ? idle_->spec.gpus : gpus_named_by(*node.node, needs());
  if (named.empty()) return true;
  // All means those of the host, so none may be reserved, withdrawn or in a stranger's hands.
  if (needs().wants_all_gpus &&
      Resources::of(node.node->status.capacity)[gpu_resource] != std::ssize(named) * whole_gpu)
    return false;
  const std::vector<GpuRoom> rooms = gpu_rooms_for(node, needs(), gone);
  return reserved_on(node)[gpu_resource] == 0 && std::ranges::all_of(named, [&](const std::string& id) {
           return std::ranges::count(rooms, id, &GpuRoom::id) > 0;
         });
}

std::int64_t NodeFilter::count_on(const NodeView& node, const ReplicaGroup& group, const Gone& gone) const {
  const auto is_member = [&](const Replica* replica) {
    return replica->spec.node == node.name && group.all.contains(replica);
  };
  return tally(group.by_node, node.name) + std::ranges::count_if(node.stopping, is_member) -
         std::ranges::count_if(gone, is_member) + (&group == &group_ ? reserved_on(node).replicas : 0);
}

bool NodeFilter::holds(const Rule& affinity, const NodeView& node, const Gone& gone) const {
  const bool is_about_us = newcomer().is_meant_by(affinity);
  const auto is_meant = [&](const Replica* replica) {
    return (affinity.is_negated() || !replica->is_stopping()) && !has(gone, replica) &&
           is_meant_by(state_, *replica, affinity) && affinity_reaches(state_, *revision_->revision, replica->meta.ns);
  };
  const bool is_there = (is_about_us && reserved_on(node).replicas > 0) || std::ranges::any_of(node.replicas, is_meant);
  if (affinity.is_negated()) return !is_there;
  // Of replicas that want each other's company, one has to go first.
  const auto is_leaving = [&](const Replica* replica) {
    return !replica->is_stopping() && group_.all.contains(replica);
  };
  const std::int64_t placed = group_.active() - std::ssize(group_.pending) - std::ranges::count_if(gone, is_leaving);
  return is_there || (is_about_us && placed <= 0 && reserved_.empty());
}

std::optional<FilterFailure> NodeFilter::check_node(const Node& node) const {
  using enum FilterFailure::Rule;
  if (state_.has_kept_nodes() && !node.is_open_to(revision_->revision->meta.ns)) return FilterFailure{kept};
  if (!placement_->nodes.empty() && std::ranges::count(placement_->nodes, node.meta.name) == 0)
    return FilterFailure{not_named};
  if (!placement_->groups.empty() && placement_->group_of(node) == nullptr) return FilterFailure{not_in_groups};
  for (const Rule& rule : placement_->constraints) {
    if (!rule.is_soft() && !meets(node, rule)) return FilterFailure{constraint, rule.text()};
  }
  if (const std::string* image = images_.foreign_to(node)) return FilterFailure{architecture, *image};
  for (const DockerNeed& need : docker_needs_) {
    if (node.lacks(need.feature)) return FilterFailure{no_docker, need.words};
  }
  if (!needs().gpu_demand.empty() && gpus_that_could_fit(node, needs()) == 0) return FilterFailure{other_gpus};
  if (node.spec.availability != Availability::active) return FilterFailure{not_active, name_of(node.spec.availability)};
  if (!node.is_alive()) return FilterFailure{not_ready};
  if (node.is_outdated()) return FilterFailure{old_agent};
  if (policy_ != nullptr && !enforces_policies(node)) return FilterFailure{no_policies, policy_->meta.name};
  if (policy_ != nullptr && !engine_network_of(state_, needs()).empty())
    return FilterFailure{unchecked_network, policy_->meta.name};
  if (!node.status.network.failure.empty()) return FilterFailure{no_network, node.status.network.failure};
  if (node.status.network.traffic == Traffic::blocked)
    return FilterFailure{no_network, node.status.network.traffic_message};
  return std::nullopt;
}

std::optional<FilterFailure> NodeFilter::check_neighbours(const NodeView& node, const Gone& gone,
                                                          const Replica* succeeds) const {
  using enum FilterFailure::Rule;
  if (placement_->slots && count_on(node, group_, gone) >= *placement_->slots) return FilterFailure{slots};
  if (workload_ != nullptr && workload_->spec.is_auto() &&
      count_on(node, group_, succeeds == nullptr ? gone : Gone{succeeds}) > 0)
    return FilterFailure{has_one};
  for (const Rule& rule : placement_->affinity) {
    if (!rule.is_soft() && !holds(rule, node, gone)) return FilterFailure{affinity, rule.text()};
  }
  if (const Object* other = anti_affinity_on(node, gone)) return FilterFailure{anti_affinity, other->meta.name};
  return std::nullopt;
}

std::optional<FilterFailure> NodeFilter::check_room(const NodeView& node, const Gone& gone) const {
  using enum FilterFailure::Rule;
  const Resources& wanted = needs().resources;
  if (free_on(node, "replicas", gone) < 1) return FilterFailure{full};
  // A replica has its address for as long as it exists, so nobody's leaving helps yet.
  if (const Subnet& subnet = node.node->status.network.subnet;
      subnet && idle_ == nullptr &&
      std::ssize(node.replicas) + node.idle_with_address + reserved_on(node).replicas >= addresses_in(subnet))
    return FilterFailure{no_address};
  if (wanted.cpu_millis > 0 && wanted.cpu_millis > free_on(node, "cpu", gone)) return FilterFailure{lacks, "cpu"};
  if (wanted.memory_bytes > 0 && wanted.memory_bytes > free_on(node, "memory", gone))
    return FilterFailure{lacks, "memory"};
  for (const auto& [name, count] : wanted.counted) {
    if (count > free_on(node, name, gone)) return FilterFailure{lacks, name};
  }
  if (!has_its_gpus(node, gone)) return FilterFailure{gpus_taken};
  if (needs().ports.empty()) return std::nullopt;
  std::vector<HostPort> taken = node.ports;
  std::ranges::copy(state_.index<ServiceIndex>().ports_on(*node.node, state_.network_settings()),
                    std::back_inserter(taken));
  for (const Replica* replica : gone) {
    if (replica->spec.node != node.name) continue;
    for (const HostPort& port : state_.revision_of(*replica).needs.ports) {
      if (const auto held = std::ranges::find(taken, port); held != taken.end()) taken.erase(held);
    }
  }
  if (const ReservedRoom* room = lookup(reserved_, &node))
    taken.insert(taken.end(), room->ports.begin(), room->ports.end());
  const auto clashes = [&](const HostPort& port) { return port.clashes_with_any(taken); };
  return std::ranges::any_of(needs().ports, clashes) ? std::optional(FilterFailure{port_taken}) : std::nullopt;
}

std::optional<FilterFailure> NodeFilter::check(const NodeView& node, const Gone& gone, const Replica* succeeds) const {
  std::optional<FilterFailure> filter_failure = check_node(*node.node);
  if (!filter_failure) filter_failure = check_neighbours(node, gone, succeeds);
  return filter_failure ? filter_failure : check_room(node, gone);
}

std::optional<FilterFailure> NodeFilter::check_all(const NodeView& node, std::int64_t count) const {
  Gone own;
  std::ranges::copy_if(node.replicas, std::back_inserter(own),
                       [&](const Replica* replica) { return group_.all.contains(replica); });
  NodeFilter trial(*this);
  for (; count > 0; --count, trial.reserve(node)) {
    if (const std::optional<FilterFailure> filter_failure = trial.check(node, own)) return filter_failure;
  }
  return std::nullopt;
}

std::int64_t NodeFilter::unmet_preferences(const NodeView& node, const Gone& gone) const {
  return std::ranges::count_if(placement_->constraints,
                               [&](const Rule& rule) { return rule.is_soft() && !meets(*node.node, rule); }) +
         std::ranges::count_if(placement_->affinity,
                               [&](const Rule& rule) { return rule.is_soft() && !holds(rule, node, gone); }) +
         (!placement_->spread.empty() && node.node->attribute(placement_->spread).empty() ? 1 : 0);
}

}  // namespace drover
