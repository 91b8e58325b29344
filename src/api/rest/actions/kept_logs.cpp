#include "api/rest/actions/kept_logs.hpp"

#include "api/common/status.hpp"
#include "api/rest/actions/attach.hpp"
#include "cluster/admission.hpp"
#include "model/config.hpp"

namespace drover {
namespace {

constexpr std::size_t most_nodes_asked_for_logs = 64;
constexpr Duration time_to_list_logs = 10s;
constexpr std::size_t largest_log_list = 32U << 20U;

Task<Result<wire::KeptLogList>> list_logs_on(Dispatcher& nodes, std::string node, wire::KeptLogQuery query) {
  wire::Attach request{.purpose = wire::Purpose::list_kept_logs};
  request.kept.emplace(std::move(query));
  CO_TRY_LET(tunnel, co_await nodes.attach(std::move(node), std::move(request)));
  CO_TRY_LET(text, co_await read_to_end(*tunnel, largest_log_list));
  co_return decode<wire::KeptLogList>(text, "logs");
}

Task<> add_logs_on(Dispatcher& nodes, std::string node, const wire::KeptLogQuery& query, Semaphore& turns,
                   wire::KeptLogList& all) {
  Semaphore::Turn turn(turns);
  co_await turn.wait();
  Result<wire::KeptLogList> own = co_await with_timeout(time_to_list_logs, list_logs_on(nodes, node, query));
  if (!own) co_return all.unreachable_nodes.push_back(node);
  for (wire::KeptLog& log : own->items) {
    log.node = node;
    all.items.push_back(std::move(log));
  }
}

/// Logs are kept by the namespace's uid, so a new namespace of the same name gets none of the old one's.
Result<wire::KeptLogQuery> query_for_namespace(const Call& call) {
  const auto* ns = call.cluster.state().get<Namespace>("", call.ns);
  if (ns == nullptr) return not_found(Namespace::info(), "", call.ns);
  return wire::KeptLogQuery{ns->meta.uid};
}

}  // namespace

Task<Result<HttpResponse>> serve_kept_logs(const Call& call) {
  CO_TRY_LET(query, query_for_namespace(call));
  CO_TRY(call.allow_only({"stack", "workload", "replica", "index"}));
  CO_TRY_LET(index, call.count("index"));
  query.index = index;
  query.stack = call.request.query.get("stack");
  query.workloads = call.request.query.all("workload");
  query.replica = call.request.query.get("replica");
  if (query.stack.empty() && query.workloads.empty() && query.replica.empty())
    co_return fail(Code::bad_request, "give a stack, a workload or a replica");

  wire::KeptLogList all;
  Semaphore turns(most_nodes_asked_for_logs);
  std::vector<Task<>> questions;
  for (const ObjectPtr& object : call.cluster.state().list(Node::info())) {
    const Node& node = *object->as<Node>();
    if (!node.is_simulated()) questions.push_back(add_logs_on(call.backends.nodes, node.meta.name, query, turns, all));
  }
  co_await all_of(std::move(questions));
  std::ranges::stable_sort(all.items, {}, &wire::KeptLog::removed);
  std::ranges::sort(all.unreachable_nodes);
  co_return json_response(encode(all));
}

Task<Result<HttpResponse>> serve_kept_log(const Call& call) {
  CO_TRY_LET(query, query_for_namespace(call));
  CO_TRY(call.allow_only({"node", "timestamps", "tailLines", "sinceTime", "untilTime"}));
  CO_TRY_LET(options, log_options_of(call));
  const std::string node = call.request.query.get("node");
  if (node.empty()) co_return fail(Code::bad_request, "give the node that has the log");
  query.id = call.name;
  wire::Attach request{.purpose = wire::Purpose::read_kept_log, .logs = options};
  request.kept.emplace(std::move(query));
  CO_TRY_LET(tunnel, co_await call.backends.nodes.attach(node, std::move(request)));
  co_return log_response(std::move(tunnel));
}

}  // namespace drover
