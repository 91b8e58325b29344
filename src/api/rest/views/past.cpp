#include "api/rest/views/past.hpp"

#include "api/common/status.hpp"
#include "cluster/listing.hpp"
#include "controllers/history/recent_past.hpp"

namespace drover {
namespace {

constexpr std::size_t gpu_nodes_in_a_page = 20;

json::array series_json(const std::vector<PastSample>& series) {
  json::array samples;
  for (const PastSample& sample : series)
    samples.emplace_back(json::array{format_time(sample.time), sample.first, sample.second});
  return samples;
}

json::object tenure_json(const GpuTenure& tenure) {
  json::object item{{"gpus", string_list(tenure.gpus)}, {"from", format_time(tenure.from)}};
  if (tenure.until != Time()) item["until"] = format_time(tenure.until);
  item.insert(
      {{"namespace", tenure.ns}, {"workload", tenure.workload}, {"job", tenure.is_of_job}, {"user", tenure.user}});
  return item;
}

json::object gpu_node_json(const NodeView& view, const RecentPast& past) {
  json::object node{{"name", view.name}, {"gpus", json::array()}, {"tenures", json::array()}};
  for (const GpuDevice& device : view.node->status.gpu_devices)
    append_at(node, "gpus", json::object{{"id", device.id()}, {"index", device.index}});
  for (const Replica* replica : view.replicas) {
    if (const std::optional<GpuTenure> tenure = past.gpu_tenure_of(*replica))
      append_at(node, "tenures", tenure_json(*tenure));
  }
  return node;
}
}  // namespace

Result<HttpResponse> serve_workload_history(const Call& call) {
  TRY(call.allow_only({}));
  TRY_LET(workload, call.target());
  const WorkloadPast* known = call.backends.past.of(*workload->as<Workload>());
  const WorkloadPast past = known == nullptr ? WorkloadPast() : *known;
  json::array marks;
  for (const PastMark& mark : past.marks)
    marks.emplace_back(json::array{format_time(mark.time), name_of(mark.occasion)});
  return json_response(to_json(json::object{
      {"counts", series_json(past.counts)}, {"usage", series_json(past.usage)}, {"marks", std::move(marks)}}));
}

Task<Result<HttpResponse>> serve_gpu_history(const Call& call) {
  CO_TRY(call.allow_only({"offset"}));
  CO_TRY(authorize(call.caller, Verb::read, Node::info(), "", ""));
  CO_TRY(authorize(call.caller, Verb::read, Replica::info(), "", ""));
  CO_TRY_LET(offset, call.count("offset"));
  const State& state = call.cluster.state();
  std::int64_t total = 0;
  NameMap<json::object> page;
  co_await visit_in_slices(state, Node::info(), "", [&](const Object& node) {
    if (!node.as<Node>()->status.gpu_devices.empty() && total++ >= offset.value_or(0) &&
        page.size() < gpu_nodes_in_a_page)
      page[node.meta.name] = gpu_node_json(*state.node(node.meta.name), call.backends.past);
  });
  for (const GpuTenure& tenure : call.backends.past.gpu_tenures()) {
    if (json::object* node = lookup(page, tenure.node)) append_at(*node, "tenures", tenure_json(tenure));
  }
  json::array nodes;
  for (auto& [name, node] : page) nodes.emplace_back(std::move(node));
  co_return json_response(to_json(json::object{{"total", total}, {"nodes", std::move(nodes)}}));
}

}  // namespace drover
