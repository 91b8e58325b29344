#include "api/rest/actions/takeover.hpp"

#include "api/common/status.hpp"
#include "cluster/admission.hpp"

namespace drover {

Task<Result<HttpResponse>> serve_node_engine(const Call& call) {
  CO_TRY(call.allow_only({}));
  CO_TRY(call.expect_upgrade(engine_protocol));
  CO_TRY(call.target());
  CO_TRY_LET(tunnel, co_await call.backends.nodes.attach(call.name, {.purpose = wire::Purpose::engine}));
  co_return upgrade_response(engine_protocol, std::move(tunnel));
}

Result<> suppose_taken_over(Transaction& transaction, const Call& call) {
  const std::string name = call.request.query.get("takeOver");
  if (name.empty()) return {};
  TRY(require_admin(call.caller, "take over a project"));
  TRY_LET(is_dry_run, call.is_dry_run());
  if (!is_dry_run) return fail(Code::bad_request, "takeOver goes only with dryRun");
  const auto* node = transaction.state().get<Node>("", name);
  if (node == nullptr) return not_found(Node::info(), "", name);
  const Strings stopping = call.request.query.all("stopping");
  transaction.edit(*node, [&](Node& next) {
    next.status.compose_projects.clear();
    for (auto& [volume, user] : next.status.volumes) {
      if (std::ranges::count(stopping, user) > 0) user.clear();
    }
  });
  return {};
}

Result<> check_not_run_by_compose(const State& state, const StackRequest& claim) {
  if (claim.format != Format::compose) return {};
  for (const NodeView* node : state.nodes_by_load()) {
    if (std::ranges::count(node->node->status.compose_projects, claim.source) == 0) continue;
    return fail(Code::conflict,
                "docker compose is running the project {} on {}; an admin can add --take-over to move it to Drover "
                "with its data, or choose another name with -p",
                quote(claim.source), node->name);
  }
  return {};
}

}  // namespace drover
