#include "base/waiting.hpp"
#include "cli/client/client.hpp"
#include "cli/client/targets.hpp"
#include "cli/commands.hpp"
#include "cli/data/transfers.hpp"
#include "cli/output.hpp"
#include "cli/workloads/progress.hpp"
#include "model/node.hpp"
#include "model/replica.hpp"

namespace drover {
namespace {

/// How long nothing may move, with every remaining replica held, before a drain gives up.
constexpr Duration drain_patience = 3s;

Result<Target> node_called(const Client& client, const std::string& name) {
  TRY_LET(targets, parse_targets(client, name.starts_with("node/") ? Strings{name} : Strings{"node", name}));
  return targets.front();
}

Task<Result<json::object>> patch_spec(Client& client, const Target& node, json::object spec, std::string version = {}) {
  json::object patch;
  patch["spec"] = std::move(spec);
  if (!version.empty()) object_at(patch, "metadata")["resourceVersion"] = version;
  return client.send("PATCH", node.path(), patch);
}

Task<Result<json::object>> replicas_on(Client& client, const Target& node) {
  CO_TRY_LET(list, co_await client.get({&Replica::info()}, selector_query("", "spec.node=" + node.name)));
  json::array items;
  for (json::value& item : array_at(list, "items")) {
    // A replica that is done, or that a Job keeps for its log, holds nothing up.
    const Peek spec = Peek(item)["spec"];
    const bool runs_once = spec["run"].exists() || spec["done"].is_true();
    if (!runs_once || spec["state"].text() != "stopped" || spec["stop"].exists()) items.push_back(std::move(item));
  }
  list["items"] = std::move(items);
  co_return list;
}

/// Why the replicas stay. Empty if any of them is on its way.
Task<Result<Strings>> what_holds(Client& client, Peek replicas) {
  Strings lines;
  std::set<std::pair<std::string, std::string>> asked;
  for (const Peek replica : replicas.items()) {
    const std::string ns = replica["metadata"]["namespace"].text();
    const std::vector<Peek> owners = replica["metadata"]["ownerReferences"].items();
    if (replica["status"]["phase"].text() == name_of(Phase::stopping)) co_return Strings();
    if (owners.empty()) {
      lines.push_back(
          fmt::format("{} has no workload to replace it; delete it yourself.", replica["metadata"]["name"].text()));
    } else if (asked.emplace(ns, owners.front()["name"].text()).second) {
      const Result<Summary> plan = co_await fetch_plan(client, {&Workload::info(), ns, owners.front()["name"].text()});
      if (!plan || std::ranges::none_of(plan->blocked_reasons, &BlockedReason::stalls)) co_return Strings();
      std::ranges::copy(plan_status_lines(client, *plan), std::back_inserter(lines));
    }
  }
  co_return lines;
}

Exit wait_until_empty(Client& client, Target node) {
  const Loop& loop = co_await CurrentLoop();
  Duration moved_at = loop.uptime();
  for (std::size_t shown = 0;; co_await sleep(200ms)) {
    CO_TRY_LET(list, co_await replicas_on(client, node));
    const std::size_t left = Peek(list)["items"].items().size();
    if (left == 0) break;
    if (std::exchange(shown, left) != left) {
      say(fmt::format("{}: {} left", node.name, counted(static_cast<std::int64_t>(left), "replica")));
      moved_at = loop.uptime();
    }
    if (loop.uptime() - moved_at < drain_patience) continue;
    CO_TRY_LET(reasons, co_await what_holds(client, Peek(list)["items"]));
    moved_at = loop.uptime();
    if (reasons.empty()) continue;
    for (const std::string& line : reasons) say_to_stderr(line);
    say_to_stderr(fmt::format("{} is not empty. It goes on draining, until it is uncordoned.", node.title()));
    co_return exit_code::done_in_part;
  }
  say(node.title() + " drained");
  co_return exit_code::done;
}

}  // namespace

Exit run_node_availability(Client& client, std::string name, Availability availability, WaitOptions wait,
                           bool with_data) {
  CO_TRY_LET(node, node_called(client, name));
  CO_TRY_LET(before, co_await replicas_on(client, node));
  const Result<json::object> patched = co_await patch_spec(client, node, {{"availability", name_of(availability)}});
  if (!patched)
    co_return fail(patched.error().code == Code::invalid ? Code::conflict : patched.error().code, "{}: {}",
                   node.title(), patched.error().message);
  say(fmt::format("{} is {}", node.title(), name_of(availability)));
  if (availability == Availability::fenced)
    say(fmt::format(
        "Its {} no longer count. If it comes back, it stops them, and takes no others until it is uncordoned.",
        counted(std::ssize(Peek(before)["items"].items()), "replica")));
  if (availability != Availability::draining) co_return exit_code::done;
  CO_TRY_LET(moved, with_data ? co_await move_data_off(client, node.name, wait.wanted) : exit_code::done);
  if (!wait.wanted || moved != exit_code::done) co_return moved;
  const Error late{Code::failed, fmt::format("{} is not empty after {}; it goes on draining", node.title(),
                                             format_duration(wait.timeout))};
  co_return co_await unless(sleep(wait.timeout), late, wait_until_empty(client, node));
}

Exit run_node_group(Client& client, std::string name, Strings words) {
  CO_TRY_LET(target, node_called(client, name));
  for (int tries = 0;; ++tries) {
    CO_TRY_LET(document, co_await client.get(target));
    CO_TRY_LET(node, typed<Node>(std::move(document)));
    Strings groups = node->spec.groups;
    for (const std::string& word : words) {
      const bool leaves = word.ends_with('-');
      if (std::erase(groups, word.substr(0, word.size() - (leaves ? 1 : 0))) == 0 && leaves)
        co_return fail(Code::not_found, "{} is not in the group {}", target.title(),
                       quote(word.substr(0, word.size() - 1)));
      if (!leaves) groups.push_back(word);
    }
    const Result<json::object> patched =
        co_await patch_spec(client, target, {{"groups", string_list(groups)}}, node->meta.resource_version);
    if (!patched && patched.error().code == Code::conflict && tries < 10) continue;
    CO_TRY(patched);
    say(fmt::format("{} is in {}", target.title(), groups.empty() ? "no group" : join(groups, ", ")));
    co_return exit_code::done;
  }
}

Exit run_rebalance(Client& client, bool dry_run) {
  CO_TRY_LET(reply, co_await client.send("POST", "/apis/drover.dev/v1/rebalance", {},
                                         dry_run ? Pairs{{"dryRun", "All"}} : Pairs()));
  CO_TRY_LET(plans, decode<std::vector<Summary>>(to_json(reply["plans"]), "plans"));
  std::int64_t moves = 0;
  for (const Summary& plan : plans) {
    const std::string name = plan.ns == client.ns() ? plan.name : qualified(plan.ns, plan.name);
    for (const auto& [reason, words] : plan.actions()) say(fmt::format("{}: {}", name, words));
    for (const BlockedReason& blocked_reason : plan.blocked_reasons)
      say(fmt::format("{}: {}", name, blocked_reason.message));
    moves += std::ssize(plan.moves);
  }
  say(moves == 0 ? "Nothing to move."
                 : fmt::format("{} {}. Each stops once its successor is ready.", dry_run ? "Would move" : "Moving",
                               counted(moves, "replica")));
  co_return exit_code::done;
}

}  // namespace drover
