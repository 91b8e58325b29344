#include "api/rest/views/fleet.hpp"

#include "api/common/snapshots.hpp"
#include "api/common/status.hpp"

namespace drover {
namespace {

json::object amounts_json(const Resources& amounts) {
  return {{"cpuMillis", amounts.cpu_millis},
          {"memoryBytes", amounts.memory_bytes},
          {"gpus", parse_json(quantity_of(gpu_resource, amounts[gpu_resource]).text()).value()}};
}

std::string_view standing_of(const Node& node) {
  return node.is_ready() && !node.takes_replicas() ? name_of(node.spec.availability) : name_of(node.status.phase);
}

Result<HttpResponse> fleet_reply(const Call& call) {
  TRY(call.allow_only({"namespace", "resourceVersion"}));
  const std::string ns = call.request.query.get("namespace");
  TRY(authorize(call.caller, Verb::read, Replica::info(), ns, ""));
  json::object reply{{"resourceVersion", std::to_string(call.cluster.revision())}};
  if (Peek(reply)["resourceVersion"].text() == call.request.query.get("resourceVersion"))
    return json_response(to_json(reply));

  const State& state = call.cluster.state();
  Strings names;
  std::unordered_map<std::string_view, std::size_t> index_by_uid;
  for (const ObjectPtr& workload : state.list(Workload::info(), ns)) {
    index_by_uid[workload->meta.uid] = names.size();
    names.push_back(qualified(workload->meta.ns, workload->meta.name));
  }
  const std::size_t orphans = names.size();
  const bool sees_nodes = authorize(call.caller, Verb::read, Node::info(), "", "").has_value();
  json::array nodes;
  for (const ObjectPtr& object : state.list(Node::info())) {
    const NodeView& view = *state.node(object->meta.name);
    std::map<std::size_t, std::pair<std::int64_t, std::int64_t>> counts;
    for (const Replica* replica : view.replicas) {
      if (!ns.empty() && replica->meta.ns != ns) continue;
      const std::size_t* index = replica->owner() == nullptr ? nullptr : lookup(index_by_uid, replica->owner()->uid);
      auto& [all, ready] = counts[index == nullptr ? orphans : *index];
      ++all;
      ready += replica->is_ready() ? 1 : 0;
    }
    if (counts.empty() && !sees_nodes) continue;
    if (counts.contains(orphans) && names.size() == orphans) names.emplace_back("no workload");
    json::object node{{"name", view.name}, {"replicas", json::array()}};
    for (const auto& [index, count] : counts)
      append_at(node, "replicas", json::array{index, count.first, count.second});
    if (sees_nodes)
      node.insert({{"standing", standing_of(*view.node)},
                   {"requested", amounts_json(view.used)},
                   {"allocatable", amounts_json(view.allocatable)}});
    nodes.emplace_back(std::move(node));
  }
  reply["workloads"] = string_list(names);
  reply["nodes"] = std::move(nodes);
  return json_response(to_json(reply));
}

}  // namespace

Task<Result<HttpResponse>> serve_fleet(const Call& call) {
  const State& state = call.cluster.state();
  // A client that polls mostly hears that nothing has changed, which needs no snapshot.
  const bool is_unchanged = call.request.query.get("resourceVersion") == std::to_string(call.cluster.revision());
  const std::size_t objects = state.count(Replica::info()) + state.count(Node::info()) + state.count(Workload::info());
  return report_on(call.cluster, call.caller, is_unchanged ? 0 : objects, [&] { return fleet_reply(call); });
}

}  // namespace drover
