#include "state/state.hpp"

namespace drover {

ObjectPtr State::find(const Kind& kind, std::string_view ns, std::string_view name) const {
  const NameMap<ObjectPtr>* table = lookup(objects_, &kind);
  const ObjectPtr* found = table == nullptr ? nullptr : lookup(*table, qualified(ns, name));
  return found == nullptr ? nullptr : *found;
}

std::vector<ObjectPtr> State::list(const Kind& kind, std::string_view ns) const {
  std::vector<ObjectPtr> found;
  const NameMap<ObjectPtr>* table = lookup(objects_, &kind);
  if (table == nullptr) return found;
  const std::string prefix = ns.empty() ? "" : qualified(ns, "");
  for (auto at = table->lower_bound(prefix); at != table->end() && at->first.starts_with(prefix); ++at) {
    found.push_back(at->second);
  }
  return found;
}

bool State::has_any(const Kind& kind, std::string_view ns) const {
  const NameMap<ObjectPtr>* table = lookup(objects_, &kind);
  if (table == nullptr) return false;
  const auto first = table->lower_bound(qualified(ns, ""));
  return first != table->end() && first->second->meta.ns == ns;
}

ObjectPtr State::put(ObjectPtr object) {
  ObjectPtr& slot = objects_[&object->kind()][qualified(object->meta.ns, object->meta.name)];
  if (slot) index(*slot, Sign::out);
  index(*object, Sign::in);
  return std::exchange(slot, std::move(object));
}

ObjectPtr State::erase(const Object& object) {
  const auto entry = objects_[&object.kind()].extract(qualified(object.meta.ns, object.meta.name));
  if (entry.empty()) return nullptr;
  index(*entry.mapped(), Sign::out);
  return entry.mapped();
}

void State::clear() {
  indexes_ = {};
  objects_.clear();
}

const Group& State::group(std::string_view key) const {
  static const Group none;
  const Group* found = lookup(indexes_.groups, key);
  return found == nullptr ? none : *found;
}

const Group& State::replicas_of(const Workload& workload) const { return group(workload.meta.uid); }

const Group& State::strays_in(std::string_view ns) const { return group(qualified(ns, "")); }

const Workload* State::owner_of(const Replica& replica) const {
  const Workload* workload =
      replica.owner() == nullptr ? nullptr : get<Workload>(replica.meta.ns, replica.owner()->name);
  return workload != nullptr && workload->meta.uid == replica.owner()->uid ? workload : nullptr;
}

const RevisionView& State::revision(std::string_view ns, std::string_view name) const {
  const RevisionView* view = lookup(indexes_.revisions, qualified(ns, name));
  ensure(view != nullptr && view->revision != nullptr);
  return *view;
}

const RevisionView& State::revision_of(const Replica& replica) const {
  return revision(replica.meta.ns, replica.spec.revision);
}

const NodeView* State::node(std::string_view name) const {
  const NodeView* view = lookup(indexes_.nodes, name);
  return view != nullptr && view->node != nullptr ? view : nullptr;
}

const Quota* State::quota_of(std::string_view ns) const {
  const ObjectSet<Quota>& quotas = indexes_.quotas.at(ns);
  return quotas.empty() ? nullptr : *quotas.begin();
}

Resources State::used_in(std::string_view ns) const {
  const Resources* used = lookup(indexes_.used, ns);
  return used == nullptr ? Resources() : *used;
}

std::int64_t State::priority_of(const Workload& workload) const {
  const Quota* quota = quota_of(workload.meta.ns);
  if (quota == nullptr) return workload.spec.priority.value_or(usual_priority);
  return std::max(workload.spec.priority.value_or(quota->spec.default_priority.value_or(usual_priority)),
                  quota->spec.best_priority);
}

const ObjectSet<Volume>& State::volumes_of_seat(std::string_view ns, std::string_view seat) const {
  return indexes_.seat_volumes.at(qualified(ns, seat));
}

const ObjectSet<Volume>& State::seat_volumes_of(const Workload& workload) const {
  return indexes_.workload_volumes.at(qualified(workload.meta.ns, workload.meta.name));
}

bool State::uses(const Replica& replica, const Volume& volume) const {
  return replica.meta.ns == volume.meta.ns &&
         (replica.spec.seat == volume.status.seat ||
          std::ranges::count(revision_of(replica).needs.volumes, volume.meta.name) > 0);
}

const Replica* State::user_of(const Volume& volume) const {
  const NodeView* view = lookup(indexes_.nodes, volume.status.node);
  if (view == nullptr) return nullptr;
  const auto user =
      std::ranges::find_if(view->replicas, [&](const Replica* replica) { return uses(*replica, volume); });
  return user == view->replicas.end() ? nullptr : *user;
}

bool State::holds_data(const Replica& replica) const {
  const Needs& needs = revision_of(replica).needs;
  const auto is_image_volume = [](const Volume* volume) { return !volume->status.image_path.empty(); };
  return needs.writes_volumes || !needs.host_data.empty() ||
         std::ranges::any_of(volumes_of_seat(replica.meta.ns, replica.spec.seat), is_image_volume);
}

bool State::ByAge::operator()(const Event* one, const Event* other) const {
  return one->last != other->last ? one->last < other->last : ByName()(one, other);
}

template <class Change>
void State::change_node(const std::string& name, Change change) {
  NodeView& view = indexes_.nodes[name];
  view.name = name;
  indexes_.nodes_by_load.erase(&view);
  change(view);
  if (view.node != nullptr) {
    indexes_.nodes_by_load.insert(&view);
  } else if (view.replicas.empty()) {
    indexes_.nodes.erase(name);
  }
}

void State::index(const Object& object, Sign sign) {
  if (const auto* replica = object.as<Replica>()) return index_replica(*replica, sign);
  for (const OwnerReference& owner : *object.meta.owners) indexes_.dependents.file(owner.uid, object, sign);

  if (const auto* revision = object.as<Revision>()) return index_revision(*revision, sign);
  if (const auto* volume = object.as<Volume>()) return index_volume(*volume, sign);
  if (const auto* event = object.as<Event>()) return set_membership(indexes_.events, event, sign);
  if (const auto* workload = object.as<Workload>()) return index_workload(*workload, sign);
  if (const auto* node = object.as<Node>()) return index_node(*node, sign);
  if (const auto* quota = object.as<Quota>()) indexes_.quotas.file(object.meta.ns, *quota, sign);
}

void State::index_workload(const Workload& workload, Sign sign) {
  const WorkloadSpec& spec = workload.spec;
  if (!spec.selector.empty()) indexes_.selecting.file(workload.meta.ns, workload, sign);
  if (spec.placement.repels()) set_membership(indexes_.repelling, &workload, sign);
  if (spec.per != Per::cluster || spec.is_auto()) set_membership(indexes_.node_following, &workload, sign);
}

void State::index_node(const Node& node, Sign sign) {
  change_node(node.meta.name, [&](NodeView& view) {
    view.node = sign == Sign::in ? &node : nullptr;
    view.allocatable = Resources::of(node.status.allocatable);
  });
  if (node.is_lost() || node.spec.availability == Availability::draining)
    set_membership(indexes_.unsettled_nodes, &node, sign);
  for (const auto& [volume, user] : node.status.volumes) indexes_.volume_holders.file(volume, node, sign);
}

void State::index_replica(const Replica& replica, Sign sign) {
  const std::string key = replica.owner() == nullptr ? qualified(replica.meta.ns, "") : replica.owner()->uid;
  Group& members = indexes_.groups[key];
  members.count(replica, sign);
  if (members.all.empty()) indexes_.groups.erase(key);

  RevisionView* revision = lookup(indexes_.revisions, qualified(replica.meta.ns, replica.spec.revision));
  ensure(revision != nullptr);
  revision->users += static_cast<int>(sign);
  if (!replica.is_placed()) return;
  change_node(replica.spec.node, [&](NodeView& view) { view.count(replica, revision->needs, sign); });
  Resources& used = indexes_.used[replica.meta.ns];
  sign == Sign::in ? used += revision->needs.resources : used -= revision->needs.resources;
  if (used.replicas == 0) indexes_.used.erase(replica.meta.ns);
}

void State::index_revision(const Revision& revision, Sign sign) {
  const std::string key = qualified(revision.meta.ns, revision.meta.name);
  RevisionView& view = indexes_.revisions[key];
  view.revision = sign == Sign::in ? &revision : nullptr;
  if (sign == Sign::in) {
    view.needs = needs_of(revision.spec.replica_template);
  } else if (view.users == 0) {
    indexes_.revisions.erase(key);
  }
}

void State::index_volume(const Volume& volume, Sign sign) {
  if (volume.meta.is_being_deleted()) indexes_.doomed.file(volume.status.node, volume, sign);
  if (!volume.status.seen && !volume.status.node.empty() && volume.status.host_paths.empty())
    indexes_.unseen.file(volume.status.node, volume, sign);
  if (volume.status.seat.empty()) return;
  indexes_.seat_volumes.file(qualified(volume.meta.ns, volume.status.seat), volume, sign);
  indexes_.workload_volumes.file(qualified(volume.meta.ns, volume.status.workload), volume, sign);
}

}  // namespace drover
