#include "state/state.hpp"

#include "state/indexes/services.hpp"
#include "state/indexes/volumes.hpp"

namespace drover {

ObjectPtr State::find(const Kind& kind, std::string_view ns, std::string_view name) const {
  const Table* table = lookup(objects_, &kind);
  ObjectPtr* const* found = table == nullptr ? nullptr : lookup(table->hashed, qualified(ns, name));
  return found == nullptr ? nullptr : **found;
}

std::vector<ObjectPtr> State::list(const Kind& kind, std::string_view ns) const {
  return list_after(kind, ns, "", count(kind));
}

std::vector<ObjectPtr> State::list_after(const Kind& kind, std::string_view ns, std::string_view key,
                                         std::size_t most) const {
  std::vector<ObjectPtr> found;
  for (auto [at, end] = entries_after(kind, ns, key); at != end && found.size() < most; ++at)
    found.push_back(at->second);
  return found;
}

State::Entries State::entries_after(const Kind& kind, std::string_view ns, std::string_view key) const {
  const Table* table = lookup(objects_, &kind);
  if (table == nullptr) return {};
  const NameMap<ObjectPtr>& all = table->in_order;
  if (ns.empty()) return {all.upper_bound(key), all.end()};
  const std::string prefix = qualified(ns, "");
  // No key of the namespace sorts as late as this, and none of another sorts between its keys and this.
  std::string bound = prefix;
  ++bound.back();
  if (key >= bound) return {};
  return {all.upper_bound(std::max<std::string_view>(prefix, key)), all.lower_bound(bound)};
}

std::size_t State::count(const Kind& kind) const {
  const Table* table = lookup(objects_, &kind);
  return table == nullptr ? 0 : table->in_order.size();
}

bool State::has_any(const Kind& kind, std::string_view ns) const {
  const Table* table = lookup(objects_, &kind);
  if (table == nullptr) return false;
  const auto first = table->in_order.lower_bound(qualified(ns, ""));
  return first != table->in_order.end() && first->second->meta.ns == ns;
}

State::Table& State::table_of(const Kind& kind) {
  Table& table = objects_[&kind];
  if (table.indexer != nullptr) return table;
  table.indexer = indexer_for(kind);
  for (std::size_t number = 0; number < kind_indexes_.size(); ++number) {
    if (&index_registrations()[number].kind() == &kind) table.kind_indexes.push_back(kind_indexes_[number].get());
  }
  return table;
}

void State::file(const Table& table, const Object& object, Sign sign) {
  (this->*table.indexer)(object, sign);
  for (KindIndex* own : table.kind_indexes) own->file_object(object, sign);
}

ObjectPtr State::put(ObjectPtr object) {
  Table& table = table_of(object->kind());
  std::string key = qualified(object->meta.ns, object->meta.name);
  auto known = table.hashed.find(key);
  if (known == table.hashed.end()) {
    auto& [kept_key, empty] = *table.in_order.try_emplace(std::move(key)).first;
    known = table.hashed.emplace(kept_key, &empty).first;
  }
  ObjectPtr& slot = *known->second;
  if (slot) file(table, *slot, Sign::out);
  file(table, *object, Sign::in);
  return std::exchange(slot, std::move(object));
}

ObjectPtr State::erase(const Object& object) {
  Table& table = table_of(object.kind());
  const auto entry = table.in_order.extract(qualified(object.meta.ns, object.meta.name));
  if (entry.empty()) return nullptr;
  table.hashed.erase(entry.key());
  file(table, *entry.mapped(), Sign::out);
  return entry.mapped();
}

void State::clear() {
  indexes_ = {};
  objects_.clear();
  kind_indexes_.clear();
  for (const IndexRegistration& registration : index_registrations()) kind_indexes_.push_back(registration.make());
}

const ReplicaGroup& State::group(std::string_view key) const {
  static const ReplicaGroup none;
  const ReplicaGroup* found = lookup(indexes_.groups, key);
  return found == nullptr ? none : *found;
}

const ReplicaGroup& State::replicas_of(const Workload& workload) const { return group(workload.meta.uid); }

const ReplicaGroup& State::orphans_in(std::string_view ns) const { return group(qualified(ns, "")); }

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

const Quota* State::quota_of(std::string_view ns) const { return indexes_.quotas.first_at(ns); }

const QuotaSpec& State::limits_of(std::string_view ns) const {
  static const QuotaSpec defaults;
  const Quota* quota = quota_of(ns);
  return quota == nullptr ? defaults : quota->spec;
}

Footprint State::footprint_of(std::string_view ns) const {
  if (Ledger* known = lookup(indexes_.ledgers, ns)) return known->total();
  Ledger ledger;
  const std::string prefix = qualified(ns, "");
  for (const auto& [kind, table] : objects_) {
    if (kind == &Event::info()) continue;
    for (auto at = table.in_order.lower_bound(prefix); at != table.in_order.end() && at->first.starts_with(prefix);
         ++at)
      ledger.add(*at->second);
  }
  if (ledger.empty()) return {};
  return indexes_.ledgers.emplace(ns, std::move(ledger)).first->second.total();
}

Resources State::used_in(std::string_view ns) const {
  const Resources* used = lookup(indexes_.used, ns);
  return used == nullptr ? Resources() : *used;
}

std::int64_t State::priority_of(std::string_view ns, const SchedulingTerms& terms) const {
  const QuotaSpec& limits = limits_of(ns);
  return std::max(terms.priority.value_or(limits.default_priority.value_or(usual_priority)),
                  limits.best_priority.value_or(0));
}

std::int64_t State::worst_priority_in_use() const {
  return indexes_.priorities.empty() ? usual_priority : std::max(indexes_.priorities.rbegin()->first, usual_priority);
}

const SchedulingTerms& State::terms_for(const Workload* workload, const RevisionView& revision,
                                        std::string_view share) const {
  static const SchedulingTerms usual;
  if (const std::optional<SchedulingTerms>& own = revision.revision->spec.terms) return *own;
  if (workload == nullptr) return usual;
  const Batch* batch = batch_of(*workload, share);
  return batch == nullptr ? workload->spec : batch->status.terms;
}

std::int64_t State::floor_of(const Workload& workload) const {
  std::int64_t floor = workload.spec.is_manual() ? 0 : workload.spec.floor;
  for (const Batch* batch : indexes_.batches.at(workload.meta.uid))
    floor = std::max(floor, batch->spec.replicas > 0 ? batch->spec.terms.floor.value_or(0) : 0);
  if (!workload.spec.is_manual()) return floor;
  for (const auto& [name, count] : replicas_of(workload).by_revision)
    floor = std::max(floor, terms_for(&workload, revision(workload.meta.ns, name), "").floor);
  return floor;
}

std::vector<const Batch*> State::batches_of(const Workload& workload) const {
  const ObjectSet<Batch>& all = indexes_.batches.at(workload.meta.uid);
  std::vector<const Batch*> batches(all.begin(), all.end());
  std::ranges::stable_sort(batches, {}, [](const Batch* batch) { return batch->meta.created; });
  return batches;
}

const Batch* State::batch_of(const Workload& workload, std::string_view share) const {
  const Batch* batch =
      share.starts_with(batch_prefix) ? get<Batch>(workload.meta.ns, share.substr(batch_prefix.size())) : nullptr;
  return batch != nullptr && batch->spec.workload == workload.meta.name ? batch : nullptr;
}

const std::string& State::revision_for(const Workload& workload, std::string_view share) const {
  const Batch* batch = batch_of(workload, share);
  return batch == nullptr ? workload.status.revision : batch->status.revision;
}

const std::string& State::stable_revision_for(const Workload& workload, std::string_view share) const {
  const Batch* batch = batch_of(workload, share);
  const std::string& stable = batch == nullptr ? workload.status.rollout.stable : batch->status.stable;
  return stable.empty() ? revision_for(workload, share) : stable;
}

const Job* State::job_of(const Workload& workload) const {
  if (!workload.spec.is_job() || workload.meta.owners->empty()) return nullptr;
  return get<Job>(workload.meta.ns, workload.meta.owners->front().name);
}

bool State::uses(const Replica& replica, const Volume& volume) const {
  return replica.meta.ns == volume.meta.ns &&
         (replica.spec.identity_slot == volume.status.identity_slot ||
          std::ranges::count(revision_of(replica).needs.volumes, volume.meta.name) > 0);
}

bool State::is_in_use(const Revision& which) const {
  if (revision(which.meta.ns, which.meta.name).users > 0) return true;
  const Workload* owner =
      which.meta.owners->empty() ? nullptr : get<Workload>(which.meta.ns, which.meta.owners->front().name);
  const std::string& name = which.meta.name;
  const auto is_due = [&](const Batch* batch) {
    return batch->status.revision == name || batch->status.stable == name;
  };
  return owner != nullptr && (owner->status.revision == name || owner->status.rollout.stable == name ||
                              (owner->status.rollout.watch && owner->status.rollout.previous == name) ||
                              std::ranges::any_of(batches_of(*owner), is_due));
}

const ClusterNetworkSpec& State::network_settings() const {
  static const ClusterNetworkSpec usual;
  const auto* given = get<ClusterNetwork>("", ClusterNetwork::only_name);
  return given == nullptr ? usual : given->spec;
}

bool State::has_given_out(Ipv4 address) const {
  return indexes_.subnets.contains(address) || index<ServiceIndex>().has_address(address);
}

std::int64_t State::count_endpoints(const Service& service) const {
  const LabelCounts* replica_counts = lookup(indexes_.endpoints, service.meta.ns);
  return replica_counts == nullptr ? 0 : replica_counts->count_matching(service.spec.selector);
}

std::vector<const Replica*> State::users_of(const Network& network) const {
  std::vector<const Replica*> users;
  const bool spans_nodes = network.spec.spans_nodes();
  for (const auto& [key, view] : indexes_.revisions) {
    if (view.users == 0 || std::ranges::count(view.needs.networks, network.spec.engine_name) == 0) continue;
    const Metadata& meta = view.revision->meta;
    std::ranges::copy_if(group(meta.owners->empty() ? qualified(meta.ns, "") : meta.owners->front().uid).all,
                         std::back_inserter(users), [&](const Replica* replica) {
                           return replica->spec.revision == meta.name && !(replica->spec.address && spans_nodes);
                         });
  }
  std::ranges::copy_if(plugged_into(network.spec.engine_name), std::back_inserter(users),
                       [](const Replica* replica) { return !replica->is_idle(); });
  return users;
}

const Replica* State::user_of(const Volume& volume) const {
  const NodeView* view = lookup(indexes_.nodes, volume.status.node);
  if (view == nullptr) return nullptr;
  const std::vector<const Replica*> members = view->members();
  const auto user = std::ranges::find_if(members, [&](const Replica* replica) { return uses(*replica, volume); });
  return user == members.end() ? nullptr : *user;
}

bool State::holds_data(const Replica& replica) const {
  if (const Workload* owner = owner_of(replica); owner != nullptr && owner->spec.rollout.shares_data) return false;
  const Needs& needs = revision_of(replica).needs;
  const auto is_image_volume = [](const Volume* volume) { return !volume->status.image_path.empty(); };
  return needs.writes_data() ||
         std::ranges::any_of(index<VolumeIndex>().of_identity(replica.meta.ns, replica.spec.identity_slot),
                             is_image_volume);
}

}  // namespace drover
