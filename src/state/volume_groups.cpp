#include "state/volume_groups.hpp"

#include "state/indexes/volumes.hpp"
#include "state/volume_location.hpp"

namespace drover {
namespace {

bool is_covered(const Resources& wanted, const Resources& available) {
  return Resources::most_of(wanted, available) == available;
}

}  // namespace

VolumeGroup::VolumeGroup(const State& state, std::string_view ns, const Strings& volumes, Strings freed)
    : state_(state), ns_(ns), freed_(std::move(freed)) {
  std::set<std::string> visited;
  Strings unvisited = volumes;
  while (!unvisited.empty()) {
    const std::string name = std::move(unvisited.back());
    unvisited.pop_back();
    if (visited.insert(name).second) add_volume(name, unvisited);
  }
}

void VolumeGroup::add_volume(const std::string& name, Strings& unvisited) {
  const std::string node = std::ranges::count(freed_, name) > 0 ? "" : locate_volume(state_, ns_, name).node;
  if (node.empty()) {
    const auto* volume = state_.get<Volume>(ns_, name);
    const Strings& stale =
        stale_copies_of(state_, volume == nullptr ? default_engine_name(ns_, name) : volume->on_engine().engine_name);
    stale_nodes_.insert(stale.begin(), stale.end());
  } else {
    data_by_node_.emplace(node, name);
  }
  for (const Object* object : state_.mounters_of(ns_, name)) {
    if (std::ranges::count(users_, object, &User::object) == 0) add_user(*object, unvisited);
  }
}

void VolumeGroup::add_user(const Object& object, Strings& unvisited) {
  const auto* workload = object.as<Workload>();
  const auto* job = object.as<Job>();
  const Needs needs = needs_of(workload != nullptr ? workload->spec.replica_template : job->spec.replica_template);
  std::ranges::copy(needs.volumes, std::back_inserter(unvisited));
  if (workload == nullptr) return users_.push_back({&object, &job->spec.placement, needs.resources});

  const std::int64_t count = workload->spec.is_auto() ? 1 : workload->spec.desired(1);
  users_.push_back({&object, &workload->spec.placement, needs.resources, count});
  // The replicas' own data, such as that of an image's VOLUME, holds the group too if it is all on one node.
  NameMap<std::string> own_data;
  for (const Volume* volume : state_.index<VolumeIndex>().of_identities_of(*workload)) {
    if (std::ranges::count(freed_, volume->meta.name) == 0) own_data.emplace(volume->status.node, volume->meta.name);
  }
  if (own_data.size() == 1) data_by_node_.merge(own_data);
}

std::vector<const VolumeGroup::User*> VolumeGroup::placeable_users() const {
  std::vector<const User*> placeable;
  for (const User& user : users_) {
    const auto is_allowed = [&](const NodeView* node) { return user.placement->admits(*node->node, ns_); };
    if (std::ranges::any_of(state_.nodes_by_load(), is_allowed)) placeable.push_back(&user);
  }
  return placeable;
}

std::vector<const NodeView*> VolumeGroup::allowed_nodes() const {
  const std::vector<const User*> users = placeable_users();
  std::vector<const NodeView*> allowed;
  for (const NodeView* node : state_.nodes_by_load()) {
    const auto allows_it = [&](const User* user) { return user->placement->admits(*node->node, ns_); };
    if (std::ranges::all_of(users, allows_it)) allowed.push_back(node);
  }
  return allowed;
}

bool VolumeGroup::has_room_on(const NodeView& node) const {
  Resources wanted;
  for (const User& user : users_) {
    Resources all = user.one_replica;
    for (std::int64_t* amount : {&all.cpu_millis, &all.memory_bytes, &all.replicas}) *amount *= user.count;
    for (auto& [name, amount] : all.counted) amount *= user.count;
    if (user.count > 0) wanted += all;
  }
  return is_covered(wanted, Resources::most_of(node.allocatable - node.used, {}));
}

const NodeView* VolumeGroup::best_node() const {
  if (!data_by_node_.empty()) return state_.node(data_by_node_.begin()->first);
  std::vector<const NodeView*> nodes = allowed_nodes();
  std::erase_if(nodes, [this](const NodeView* view) {
    const Node& node = *view->node;
    return !node.is_ready() || node.spec.availability != Availability::active || !node.is_open_to(ns_) ||
           stale_nodes_.contains(node.meta.name);
  });
  const auto shortfall = [this](const NodeView* node) {
    const auto is_too_large = [&](const User& user) { return !is_covered(user.one_replica, node->allocatable); };
    return std::pair(std::ranges::count_if(users_, is_too_large), !has_room_on(*node));
  };
  return nodes.empty() ? nullptr : std::ranges::min(nodes, {}, shortfall);
}

std::optional<std::string> VolumeGroup::conflict() const {
  Strings titles;
  for (const User& user : users_) titles.push_back(user.object->title());
  const std::string sharing = is_shared() ? fmt::format("{} share data, so they run on one node", join_some(titles, 5))
                                          : "all that a replica mounts must be on one node";
  if (data_by_node_.size() > 1) {
    const auto& [one_node, one] = *data_by_node_.begin();
    const auto& [other_node, other] = *data_by_node_.rbegin();
    return fmt::format("{}, but the volume {} is on {} and {} is on {}; bring them together with drover volume move",
                       sharing, quote(one), one_node, quote(other), other_node);
  }
  if (!is_shared() || placeable_users().empty()) return std::nullopt;
  const std::vector<const NodeView*> allowed = allowed_nodes();
  if (allowed.empty()) return fmt::format("{}, but no node meets the placement rules of them all", sharing);
  for (const auto& [node, volume] : data_by_node_) {
    if (state_.node(node) != nullptr && std::ranges::count(allowed, state_.node(node)) == 0)
      return fmt::format("{}, but the volume {} is on {}, which their placement rules do not all allow", sharing,
                         quote(volume), node);
  }
  return std::nullopt;
}

}  // namespace drover
