#include "cluster/listing.hpp"

namespace drover {
namespace {

constexpr std::size_t objects_in_a_slice = 4000;

/// By key, what objects were before their first change since some revision. Null for one that was not there.
using EarlierVersions = NameMap<ObjectPtr>;

/// Adds `present` to `found` with the changes undone, and takes the keys up to its last out of `earlier`.
void add_as_they_were(std::vector<ObjectPtr> present, EarlierVersions& earlier, std::vector<ObjectPtr>& found) {
  for (ObjectPtr& object : present) {
    bool is_replaced = false;
    for (const std::string key = earlier.empty() ? "" : state_key_of(*object);
         !earlier.empty() && earlier.begin()->first <= key; earlier.erase(earlier.begin())) {
      is_replaced = earlier.begin()->first == key;
      if (earlier.begin()->second) found.push_back(earlier.begin()->second);
    }
    if (!is_replaced) found.push_back(std::move(object));
  }
}

}  // namespace

Task<Result<std::vector<ObjectPtr>>> list_as_of(const Cluster& cluster, ListChunk stretch, std::int64_t revision) {
  const std::size_t slice = std::min(stretch.most, objects_in_a_slice);
  std::vector<ObjectPtr> found;
  EarlierVersions earlier;
  while (true) {
    CO_TRY(cluster.visit_changes_after(std::exchange(revision, cluster.revision()), [&](const Change& change) {
      const Object& object = change.object();
      if (&object.kind() != &stretch.kind || (!stretch.ns.empty() && object.meta.ns != stretch.ns)) return;
      if (std::string key = state_key_of(object); key > stretch.after)
        earlier.try_emplace(std::move(key), change.before);
    }));
    std::vector<ObjectPtr> present = cluster.state().list_after(stretch.kind, stretch.ns, stretch.after, slice);
    const bool is_last = present.size() < slice;
    if (!is_last) stretch.after = state_key_of(*present.back());
    add_as_they_were(std::move(present), earlier, found);
    if (is_last || found.size() >= stretch.most) break;
    co_await yield();
  }
  // What is left comes after all that is there now, and has been deleted since.
  for (auto& [key, deleted] : earlier) {
    if (deleted && found.size() < stretch.most) found.push_back(std::move(deleted));
  }
  found.resize(std::min(found.size(), stretch.most));
  co_return std::move(found);
}

Task<> visit_in_slices(const State& state, const Kind& kind, std::string ns, std::function<void(const Object&)> visit) {
  for (std::string after;; co_await yield()) {
    const std::vector<ObjectPtr> slice = state.list_after(kind, ns, after, objects_in_a_slice);
    for (const ObjectPtr& object : slice) visit(*object);
    if (slice.size() < objects_in_a_slice) co_return;
    after = state_key_of(*slice.back());
  }
}

}  // namespace drover
