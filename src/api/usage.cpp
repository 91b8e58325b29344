#include "api/usage.hpp"

#include <cmath>

#include "api/meter.hpp"
#include "api/status.hpp"

namespace drover {
namespace {

constexpr Duration between_readings = 500ms;

json::object figures_of(const Resources& amounts) {
  return {{"cpuMillis", amounts.cpu_millis}, {"memoryBytes", amounts.memory_bytes}};
}

/// What is empty narrows nothing.
std::vector<ObjectPtr> running_in(const State& state, const std::string& ns, const Strings& nodes,
                                  const std::string& workload) {
  std::vector<ObjectPtr> found = nodes.empty() ? state.list(Replica::info(), ns) : std::vector<ObjectPtr>();
  for (const std::string& name : std::set(nodes.begin(), nodes.end())) {
    for (const Replica* replica :
         state.node(name) == nullptr ? std::vector<const Replica*>() : state.node(name)->members())
      found.push_back(state.find(Replica::info(), replica->meta.ns, replica->meta.name));
  }
  std::erase_if(found, [&](const ObjectPtr& one) {
    const Replica& replica = *one->as<Replica>();
    const bool is_meant = (ns.empty() || replica.meta.ns == ns) &&
                          (workload.empty() || (replica.owner() != nullptr && replica.owner()->name == workload));
    return !is_meant || !replica.is_assigned() || replica.is_idle();
  });
  return found;
}

Result<Resources> used_by(const Meter& meter, const Replica& replica) {
  TRY_LET(cpu, meter.value(replica.spec.node, replica.meta.uid, metrics::cpu));
  TRY_LET(memory, meter.value(replica.spec.node, replica.meta.uid, metrics::memory));
  return Resources{std::llround(cpu * 1000), std::llround(memory)};
}

}  // namespace

Task<Result<HttpResponse>> serve_usage(const Call& call, NodeHub& nodes) {
  CO_TRY(call.allow_only({"namespace", "workload", "node"}));
  const std::string ns = call.request.query.get("namespace");
  CO_TRY(authorize(call.caller, Verb::read, Replica::info(), ns, ""));
  const State& state = call.cluster.state();
  const Strings only_on = call.request.query.all("node");
  const auto running = [&] { return running_in(state, ns, only_on, call.request.query.get("workload")); };
  NameMap<wire::UsageQuery> queries;
  for (const ObjectPtr& replica : running())
    queries[replica->as<Replica>()->spec.node].uids.push_back(replica->meta.uid);
  for (auto& [node, query] : queries) query.metrics = {{std::string(metrics::cpu)}};
  Meter meter(nodes);
  co_await meter.measure(queries);
  co_await sleep(between_readings);
  co_await meter.measure(queries);

  json::array replicas;
  NameMap<Resources> sums;
  for (const ObjectPtr& object : running()) {
    const Replica& replica = *object->as<Replica>();
    json::object entry{{"namespace", replica.meta.ns}, {"name", replica.meta.name}, {"node", replica.spec.node}};
    entry["requested"] = figures_of(state.revision_of(replica).needs.resources);
    const Result<Resources> used = used_by(meter, replica);
    used ? void(entry["used"] = figures_of(*used)) : void(entry["error"] = used.error().message);
    if (used) sums[replica.spec.node] += *used;
    replicas.emplace_back(std::move(entry));
  }
  json::array hosts;
  for (const ObjectPtr& node : ns.empty() ? state.list(Node::info()) : std::vector<ObjectPtr>()) {
    if (!only_on.empty() && std::ranges::count(only_on, node->meta.name) == 0) continue;
    const NodeView& view = *state.node(node->meta.name);
    json::object entry{{"name", view.name}, {"replicas", view.used.replicas}};
    entry["requested"] = figures_of(view.used);
    entry["allocatable"] = figures_of(view.allocatable);
    if (view.replicas.empty() || sums.contains(view.name)) entry["used"] = figures_of(sums[view.name]);
    hosts.emplace_back(std::move(entry));
  }
  json::object body;
  body["nodes"] = std::move(hosts);
  body["replicas"] = std::move(replicas);
  co_return json_response(to_json(body));
}

}  // namespace drover
