#include "formats/binds/bind_history.hpp"

#include <filesystem>

#include "model/job.hpp"
#include "model/node.hpp"
#include "model/volume.hpp"

namespace drover {
namespace {

/// The name that the Volumes of its replicas have in `status.workload`.
std::string workload_name_of(const Document& owner) {
  if (owner.kind() != Job::info().name) return owner.name();
  Job job;
  job.meta.name = owner.name();
  return job.workload_name();
}

/// The end of the bind's source that is the same in every checkout, from a slash on. It is empty for the project's
/// own folder and those above it.
std::string tail_of(const ProjectBinds& project, const Bind& bind) {
  std::string tail;
  for (const std::filesystem::path& step : std::filesystem::path(bind.source).lexically_relative(project.folder)) {
    if (step != "." && step != "..") tail += "/" + step.string();
  }
  return tail;
}

/// Whether the Workload or Job in the cluster binds this host path at the bind's target.
bool is_bound_now(Conversion& conversion, const Bind& bind, const std::string& path) {
  const Peek live = live_object_of(conversion, *bind.owner);
  const std::string wanted = fmt::format("{}:{}:", path, bind.target);
  return std::ranges::any_of(live["spec"]["template"]["containers"].items(), [&](Peek container) {
    return std::ranges::any_of(container["docker"]["HostConfig"]["Binds"].items(),
                               [&](Peek given) { return (given.text() + ":").starts_with(wanted); });
  });
}

std::set<std::string> volumes_of(const Document& document) {
  std::set<std::string> names;
  for (const Peek volume : Peek(document.body)["spec"]["template"]["volumes"].items()) {
    const bool has_only_a_name = volume.members().size() == 1;
    if (has_only_a_name || volume["volume"].exists())
      names.insert((has_only_a_name ? volume : volume["volume"])["name"].text());
  }
  return names;
}

bool rules_allow(Conversion& conversion, const Document& owner, const std::string& name) {
  const Peek spec = Peek(owner.body)["spec"];
  if (spec["per"].text() == "node") return false;
  const Result<Placement> placement = decode<Placement>(to_json(spec["placement"].members()), "placement");
  if (!placement || !placement->has_node_rules()) return true;
  Node bare;
  bare.meta.name = name;
  const Peek live = conversion.environment.object(Node::info(), "", name);
  ValidationErrors faults(Node::info().name, Source::ourselves);
  const std::shared_ptr<Object> node = live.exists() ? read_object(Node::info(), live.members(), faults) : nullptr;
  return placement->admits(node ? *node->as<Node>() : bare, namespace_of(conversion, owner));
}

/// Whether the Docker volume is on other nodes and not on this one.
bool is_only_elsewhere(ReaderEnvironment& environment, const std::string& engine_name, const std::string& name) {
  bool is_elsewhere = false;
  for (const Peek node : environment.objects(Node::info(), "")) {
    if (!node["status"]["volumes"].members().contains(engine_name)) continue;
    if (node["metadata"]["name"].text() == name) return false;
    is_elsewhere = true;
  }
  return is_elsewhere;
}

bool has_data_elsewhere(Conversion& conversion, const Document& owner, const std::string& node) {
  std::set<std::string> unbound = volumes_of(owner);
  for (const Peek volume : conversion.environment.objects(Volume::info(), namespace_of(conversion, owner))) {
    const std::string bound_to = volume["status"]["node"].text();
    if (bound_to.empty()) continue;
    const bool is_its = unbound.erase(volume["metadata"]["name"].text()) > 0 ||
                        volume["status"]["workload"].text() == workload_name_of(owner);
    if (is_its && bound_to != node) return true;
  }
  return std::ranges::any_of(conversion.documents, [&](const Document& volume) {
    if (volume.kind() != Volume::info().name || !unbound.contains(volume.name())) return false;
    const Peek spec = Peek(volume.body)["spec"];
    if (spec["node"].exists()) return spec["node"].text() != node;
    return is_only_elsewhere(conversion.environment, spec["engineName"].text(), node);
  });
}

}  // namespace

std::vector<HostData> earlier_places_of(Conversion& conversion, const ProjectBinds& project, const Bind& bind) {
  std::vector<HostData> places = conversion.options.taken_binds;
  for (const Peek volume : conversion.environment.objects(Volume::info(), namespace_of(conversion, *bind.owner))) {
    const Peek status = volume["status"];
    if (status["workload"].text() != workload_name_of(*bind.owner)) continue;
    for (const Peek path : status["hostPaths"].items()) places.push_back({status["node"].text(), path.text()});
  }
  const std::string tail = bind.is_the_projects ? tail_of(project, bind) : "";
  std::erase_if(places, [&](const HostData& place) {
    if (place.path == bind.source) return false;
    if (!tail.empty()) return !place.path.ends_with(tail);
    return !bind.is_the_projects || !is_bound_now(conversion, bind, place.path);
  });
  // Of several paths that end alike, the one that is mounted now is the one.
  const auto is_stale = [&](const HostData& place) { return !is_bound_now(conversion, bind, place.path); };
  if (!std::ranges::all_of(places, is_stale)) std::erase_if(places, is_stale);
  std::ranges::sort(places, {}, [](const HostData& place) { return place.path.size(); });
  return places;
}

bool chooses_its_nodes(const Document& owner) {
  const Peek spec = Peek(owner.body)["spec"];
  return spec["per"].text() == "node" || spec["placement"]["nodes"].exists() ||
         std::ranges::any_of(spec["placement"]["constraints"].items(),
                             [](Peek rule) { return rule.text().starts_with("node=="); });
}

bool can_be_pinned(Conversion& conversion, std::set<const Document*> owners, const std::string& node) {
  std::set<std::string> shared;
  for (std::size_t before = 0; before != owners.size();) {
    before = owners.size();
    for (const Document* owner : owners) shared.merge(volumes_of(*owner));
    for (const Document& other : conversion.documents) {
      if (std::ranges::any_of(volumes_of(other), [&](const std::string& name) { return shared.contains(name); }))
        owners.insert(&other);
    }
  }
  return std::ranges::all_of(owners, [&](const Document* owner) {
    return rules_allow(conversion, *owner, node) && !has_data_elsewhere(conversion, *owner, node);
  });
}

}  // namespace drover
