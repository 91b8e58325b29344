#include "api/rest/views/usage.hpp"

#include <cmath>

#include "api/common/snapshots.hpp"
#include "api/common/status.hpp"
#include "api/rest/views/gpu_usage.hpp"
#include "cluster/listing.hpp"
#include "controllers/autoscaling/meter.hpp"

namespace drover {
namespace {

constexpr Duration between_readings = 500ms;

json::object figures_of(const Resources& amounts) {
  return {{"cpuMillis", amounts.cpu_millis}, {"memoryBytes", amounts.memory_bytes}};
}

/// Whether it runs, and is in the namespace and of the workload that the query names, if it names any.
bool is_asked_about(const Pairs& query, const Replica& replica) {
  const std::string ns = query.get("namespace");
  const std::string workload = query.get("workload");
  return replica.is_assigned() && !replica.is_idle() && (ns.empty() || replica.meta.ns == ns) &&
         (workload.empty() || (replica.owner() != nullptr && replica.owner()->name == workload));
}

std::vector<ObjectPtr> replicas_asked_about(const Call& call) {
  const State& state = call.cluster.state();
  const Pairs& query = call.request.query;
  const Strings nodes = query.all("node");
  std::vector<ObjectPtr> found =
      nodes.empty() ? state.list(Replica::info(), query.get("namespace")) : std::vector<ObjectPtr>();
  for (const std::string& name : std::set(nodes.begin(), nodes.end())) {
    for (const Replica* replica :
         state.node(name) == nullptr ? std::vector<const Replica*>() : state.node(name)->members())
      found.push_back(state.find(Replica::info(), replica->meta.ns, replica->meta.name));
  }
  std::erase_if(found, [&](const ObjectPtr& one) { return !is_asked_about(query, *one->as<Replica>()); });
  return found;
}

Result<Resources> used_by(const Meter& meter, const Replica& replica) {
  TRY_LET(cpu, meter.value(replica.spec.node, replica.meta.uid, metrics::cpu));
  TRY_LET(memory, meter.value(replica.spec.node, replica.meta.uid, metrics::memory));
  return Resources{std::llround(cpu * 1000), std::llround(memory)};
}

HttpResponse usage_reply(const Call& call, const Meter& meter) {
  const State& state = call.cluster.state();
  const std::string ns = call.request.query.get("namespace");
  const Strings only_on = call.request.query.all("node");
  json::array replicas;
  NameMap<Resources> sums;
  for (const ObjectPtr& object : replicas_asked_about(call)) {
    const Replica& replica = *object->as<Replica>();
    json::object entry{{"namespace", replica.meta.ns}, {"name", replica.meta.name}, {"node", replica.spec.node}};
    entry["requested"] = figures_of(state.revision_of(replica).needs.resources);
    const Result<Resources> used = used_by(meter, replica);
    if (used) {
      entry["used"] = figures_of(*used);
      sums[replica.spec.node] += *used;
    } else {
      entry["error"] = used.error().message;
    }
    if (!replica.spec.gpus.empty()) entry["gpus"] = gpu_usage_of(state, replica, meter);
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
    if (!view.node->status.gpu_devices.empty()) entry["gpus"] = gpu_usage_of(view, meter);
    hosts.emplace_back(std::move(entry));
  }
  json::object body;
  body["nodes"] = std::move(hosts);
  body["replicas"] = std::move(replicas);
  return json_response(to_json(body));
}

}  // namespace

Task<Result<HttpResponse>> serve_usage(const Call& call) {
  CO_TRY(call.allow_only({"namespace", "workload", "node"}));
  CO_TRY(authorize(call.caller, Verb::read, Replica::info(), call.request.query.get("namespace"), ""));

  NameMap<wire::UsageQuery> queries;
  std::size_t objects = call.cluster.state().count(Node::info());
  const auto add = [&](const Object& object) {
    if (!is_asked_about(call.request.query, *object.as<Replica>())) return;
    queries[object.as<Replica>()->spec.node].uids.push_back(object.meta.uid);
    ++objects;
  };
  if (call.request.query.all("node").empty()) {
    co_await visit_in_slices(call.cluster.state(), Replica::info(), call.request.query.get("namespace"), add);
  } else {
    for (const ObjectPtr& replica : replicas_asked_about(call)) add(*replica);
  }
  // A node's GPUs are measured even if no replica is on it.
  const Strings only_on = call.request.query.all("node");
  const auto add_gpus = [&](const Object& node) {
    const bool is_wanted = call.request.query.get("namespace").empty() &&
                           (only_on.empty() || std::ranges::count(only_on, node.meta.name) > 0);
    if (is_wanted && !node.as<Node>()->status.gpu_devices.empty()) queries.try_emplace(node.meta.name);
  };
  co_await visit_in_slices(call.cluster.state(), Node::info(), "", add_gpus);
  for (auto& [node, query] : queries) {
    query.metrics = {{std::string(metrics::cpu)}};
    query.gpus = true;
  }
  Meter meter(call.backends.nodes);
  co_await meter.measure(queries);
  co_await sleep(between_readings);
  co_await meter.measure(queries);
  // Freeing the queries after the fork would cost a page fault for each of their pages.
  co_await yield();
  queries.clear();
  Result<HttpResponse> reply =
      co_await report_on(call.cluster, call.caller, objects, [&] { return usage_reply(call, meter); });
  co_await meter.forget();
  co_return std::move(reply);
}

}  // namespace drover
