#include "state/views.hpp"

namespace drover {
namespace {

template <class Map>
void add_to_tally(Map& counts, const typename Map::key_type& key, Sign sign) {
  const auto entry = counts.try_emplace(key).first;
  entry->second += static_cast<int>(sign);
  if (entry->second == 0) counts.erase(entry);
}

}  // namespace

bool ByName::operator()(const Object* one, const Object* other) const {
  if (const int order = one->meta.name.compare(other->meta.name); order != 0) return order < 0;
  return std::tie(one->meta.ns, one->kind().group, one->kind().name) <
         std::tie(other->meta.ns, other->kind().group, other->kind().name);
}

bool ByLoad::operator()(const NodeView* one, const NodeView* other) const {
  return std::tie(one->used.replicas, one->name) < std::tie(other->used.replicas, other->name);
}

void Group::count(const Replica& replica, Sign sign) {
  set_membership(all, &replica, sign);
  if (replica.status.is_troubled()) set_membership(troubled, &replica, sign);
  if (replica.is_lost()) set_membership(lost, &replica, sign);
  if (replica.is_stopping()) return set_membership(stopping, &replica, sign);

  if (!replica.spec.replaces.empty()) set_membership(successors, &replica, sign);
  add_to_tally(by_revision, replica.spec.revision, sign);
  add_to_tally(by_labels, *replica.meta.labels, sign);
  if (!replica.is_placed()) return set_membership(pending, &replica, sign);

  add_to_tally(by_node, replica.spec.node, sign);
  if (replica.status.phase == Phase::running) running += static_cast<int>(sign);
  if (replica.is_ready()) {
    ready += static_cast<int>(sign);
  } else if (!replica.is_lost()) {
    add_to_tally(placed_unready_by_revision, replica.spec.revision, sign);
  }
}

Strings NodeView::free_gpus() const {
  Strings free = node->status.gpus;
  std::erase_if(free, [this](const std::string& gpu) { return std::ranges::count(gpus, gpu) > 0; });
  return free;
}

void NodeView::count(const Replica& replica, const Needs& needs, Sign sign) {
  set_membership(replicas, &replica, sign);
  if (replica.is_stopping()) set_membership(stopping, &replica, sign);
  if (sign == Sign::in) {
    used += needs.resources;
    ports.insert(ports.end(), needs.ports.begin(), needs.ports.end());
    gpus.insert(gpus.end(), replica.spec.gpus.begin(), replica.spec.gpus.end());
  } else {
    used -= needs.resources;
    for (const HostPort& port : needs.ports) ports.erase(std::ranges::find(ports, port));
    for (const std::string& gpu : replica.spec.gpus) gpus.erase(std::ranges::find(gpus, gpu));
  }
}

}  // namespace drover
