#include "cli/nodes/node_readiness.hpp"

#include "api/common/status.hpp"
#include "api/rest/actions/takeover.hpp"
#include "base/waiting.hpp"

namespace drover {
namespace {

Task<Result<>> check_node_now(Client& client, Target target, bool needs_traffic) {
  CO_TRY_LET(node, (co_await client.get(target)).and_then(typed<Node>));
  if (!node->is_ready())
    co_return fail(Code::failed, "it is {}: {}", name_of(node->status.phase), node->status.message);
  if (const std::string fault = traffic_fault_of(*node); needs_traffic && !fault.empty())
    co_return fail(Code::failed, "{}", fault);
  // Only an agent that is connected now can answer this, whatever the status still says. It comes last, since the audit
  // log records each try.
  CO_TRY(co_await client.open({"POST", target.path() + "/engine", {}, upgrade_headers(engine_protocol)}));
  co_return {};
}

}  // namespace

std::string traffic_fault_of(const Node& node) {
  const NodeNetwork& network = node.status.network;
  if (!network.failure.empty()) return network.failure;
  if (!node.is_routed()) return network.warnings.empty() ? "its network is not set up" : join(network.warnings, "; ");
  if (!network.traffic_message.empty()) return network.traffic_message;
  return network.traffic == Traffic::unknown ? "the other nodes have not answered it yet" : "";
}

Task<Result<>> until_node_is_ready(Client& client, std::string name, ReadinessGoal goal) {
  const Loop& loop = co_await CurrentLoop();
  const Duration deadline = loop.uptime() + goal.timeout;
  for (Duration last_amiss = loop.uptime();; co_await sleep(250ms)) {
    const Result<> now =
        co_await with_timeout(15s, check_node_now(client, client.target(Node::info(), name), goal.needs_traffic));
    if (now && loop.uptime() - last_amiss >= goal.steady_for) co_return {};
    if (now) continue;
    last_amiss = loop.uptime();
    if (last_amiss >= deadline)
      co_return fail(Code::failed, "the node {} is not ready{} after {}: {}", name,
                     goal.needs_traffic ? " for traffic" : "", format_duration(goal.timeout), now.error().message);
  }
}

}  // namespace drover
