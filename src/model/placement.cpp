#include "model/placement.hpp"

#include <set>

namespace drover {
namespace {

template <FieldError (*Check)(std::string_view)>
void check_names(const Strings& names, ValidationErrors& faults) {
  std::set<std::string_view> seen;
  for (std::size_t i = 0; i < names.size(); ++i) {
    const ValidationErrors::Inside inside(faults, i);
    if (const FieldError objection = Check(names[i])) faults.add(*objection);
    if (!seen.insert(names[i]).second) faults.add(quote(names[i]) + " is named twice");
  }
}

std::string_view without_tag(std::string_view image) {
  const std::size_t slash = image.rfind('/');
  return image.substr(0, image.find_first_of(":@", slash == image.npos ? 0 : slash));
}

}  // namespace

const std::string* Placement::group_of(const Node& node) const {
  const auto found = std::ranges::find_first_of(groups, node.spec.groups);
  return found == groups.end() ? nullptr : &*found;
}

bool Placement::admits(const Node& node, std::string_view ns) const {
  return node.is_open_to(ns) && (nodes.empty() || std::ranges::count(nodes, node.meta.name) > 0) &&
         (groups.empty() || group_of(node) != nullptr) &&
         std::ranges::all_of(constraints, [&](const Rule& rule) { return rule.is_soft() || meets(node, rule); });
}

bool Placement::is_anti_affine_to() const {
  return std::ranges::any_of(affinity, [](const Rule& rule) { return rule.is_negated() && !rule.is_soft(); });
}

void Placement::describe(Fields<Placement>& fields) {
  fields.add("nodes", &Placement::nodes, "Only the nodes of these names.").check(check_names<check_name>);
  fields.add("groups", &Placement::groups, "Only the nodes in these groups.").check(check_names<check_short_name>);
  fields.add("constraints", &Placement::constraints, "Rules on a node's name and labels.");
  fields.add("affinity", &Placement::affinity, "Rules on the replicas that a node has already.");
  fields.add("slots", &Placement::slots, "At most this many on one node, those stopping included.").range(1, 100'000);
  fields.add("spread", &Placement::spread, "A node label, such as `zone`, over whose values to spread evenly.")
      .check(check_label_key);
  fields.add("pack", &Placement::pack, "Prefer the fullest node that fits, which keeps whole nodes free.");
}

bool meets(const Node& node, const Rule& constraint) {
  return constraint.matches(node.attribute(constraint.key())) != constraint.is_negated();
}

bool Neighbour::is_meant_by(const Rule& affinity) const {
  if (affinity.key() == "container") return affinity.matches(name) || affinity.matches(workload);
  if (affinity.key() == "image") {
    return std::ranges::any_of(replica_template.containers, [&](const Container& container) {
      return affinity.matches(container.image) || affinity.matches(without_tag(container.image));
    });
  }
  const std::string* value = lookup(labels, affinity.key());
  // A container can have labels that an object cannot.
  if (value == nullptr && !replica_template.labels.contains(affinity.key()))
    value = lookup(replica_template.containers.front().docker.options().labels, affinity.key());
  return affinity.matches(value == nullptr ? std::string_view() : *value);
}

}  // namespace drover
