#include <list>

#include "base/waiting.hpp"
#include "cli/nodes/host_setup.hpp"
#include "cli/nodes/node_readiness.hpp"
#include "cli/output.hpp"
#include "model/catalog.hpp"

namespace drover {
namespace {

/// An agent that starts and then fails usually does so within this time.
constexpr Duration agent_trial_time = 5s;

/// Both scripts take the program, the new binary, where to keep the old one, and whether that one is outdated. Putting
/// an outdated agent back also undoes the WireGuard device and the bridge's table, which would cut its containers off.
constexpr std::string_view restore_script = R"sh(
  rm -f "$3.part";
  if [ -f "$3" ]; then
    mv -f "$3" "$1"; systemctl stop drover-agent;
    if [ "$4" = outdated ]; then
      nft delete table bridge drover 2>/dev/null || true;
      for link in $(ip -o link show | grep -o " drover-wg[^:]*"); do ip link delete "$link" || true; done;
    fi;
  fi;
  systemctl reset-failed drover-agent || true; systemctl start drover-agent;)sh";

/// The script that swaps the agent's program. The script survives a broken ssh connection, so the host is never left
/// with an agent that does not start.
std::string swap_script() {
  return fmt::format(R"sh(
    trap "" HUP PIPE;
    rm -f "$3" "$3.part"; cp "/proc/$(systemctl show -p MainPID drover-agent | cut -d= -f2)/exe" "$3.part";
    chmod 755 "$3.part"; sync "$3.part"; mv "$3.part" "$3";
    [ "$2" = "$1" ] || mv -f "$2" "$1";
    systemctl restart drover-agent || {{ {} exit 1; }})sh",
                     restore_script);
}

struct UpgradeTarget {
  std::shared_ptr<const Node> node;
  std::string address;
};

class NodeUpgrade {
 public:
  NodeUpgrade(Client& client, const SetupPlan& plan, UpgradeTarget target)
      : client_(client), plan_(plan), target_(std::move(target)), host_(plan, target_.address) {}

  const std::string& name() const { return target_.node->meta.name; }
  const std::optional<Error>& failure() const { return failure_; }
  bool is_up_to_date() const { return is_up_to_date_; }

  /// All that may ask the user something. It leaves the agent alone.
  Task<> prepare() { co_await keep_failure(co_await reach_and_copy()); }
  Task<> finish() { co_await keep_failure(co_await replace_agent()); }
  Task<> abandon() { return host_.clean_up(); }

 private:
  Task<> keep_failure(Result<> outcome) {
    if (outcome) co_return;
    co_await host_.clean_up();
    failure_ = host_.explained(outcome.error());
  }

  Task<Result<>> reach_and_copy() {
    CO_TRY(co_await host_.connect({}));
    const HostSurvey& found = host_.survey();
    if (found.running_hash.empty())
      co_return fail(Code::failed, "drover-agent.service does not run there, so replace the program by hand");
    // The address may have passed to another machine since it was recorded.
    if (found.node_name != name())
      co_return fail(Code::failed, "it is the node {}, and not {}", quote(found.node_name), name());
    CO_TRY(co_await record_ssh_address(client_, name(), target_.address));
    is_up_to_date_ = found.running_hash == host_.binary().sha256 && found.installed_hash == found.running_hash;
    if (is_up_to_date_) co_return {};
    CO_TRY(co_await host_.prepare());
    const std::string& version = target_.node->status.agent_version;
    if (plan_.options.binaries.empty() && is_earlier_version(host_.new_version(), version))
      co_return fail(Code::failed, "it has drover {}, and this is {}; to go back, name the program with --binary",
                     version, host_.new_version());
    co_return {};
  }

  Task<Result<>> replace_agent() {
    const std::string& program = host_.survey().program;
    const std::string old_program = program.substr(0, program.rfind('/')) + "/.drover.old";
    const Strings places{program, host_.new_program(), old_program,
                         target_.node->is_outdated() ? "outdated" : "current"};
    host_.tell("restarting the agent");
    const Result<std::string> swapped = co_await host_.run("start the new agent", swap_script(), places);
    // The new agent need not mend a fault in the network that the old one had too.
    // An outdated agent has not reported its traffic, which is taken to have been good unless a fault is on record.
    const NodeNetwork& network = target_.node->status.network;
    const bool had_traffic = target_.node->is_outdated() ? target_.node->is_routed() && network.failure.empty() &&
                                                               network.traffic_message.empty()
                                                         : traffic_fault_of(*target_.node).empty();
    const ReadinessGoal goal{had_traffic, agent_trial_time, plan_.options.timeout};
    Result<> outcome = swapped ? co_await until_node_is_ready(client_, name(), goal) : Failure(swapped.error());
    if (outcome) {
      (void)co_await host_.run("remove the old program", R"(rm -f "$1")", {old_program});
      say(fmt::format("node/{} upgraded to {}", name(), host_.new_version()));
      co_return {};
    }
    const Result<std::string> restored = co_await host_.run("go back", std::string(restore_script), places);
    host_.note_change(restored
                          ? "its old program, whose agent runs again; journalctl -u drover-agent tells of the new one"
                          : fmt::format("an agent that may not run ({}); if {} is there, move it to {}, and restart "
                                        "drover-agent",
                                        restored.error().message, old_program, program));
    co_return outcome;
  }

  Client& client_;
  const SetupPlan& plan_;
  UpgradeTarget target_;
  HostSetup host_;
  bool is_up_to_date_ = false;
  std::optional<Error> failure_;
};

/// The nodes that the words name, or else all joined nodes, each with its ssh address.
Task<Result<std::vector<UpgradeTarget>>> find_upgrade_targets(Client& client, Strings words) {
  NameMap<std::string> given;
  for (const std::string& word : words) {
    const auto [name, address] = cut(word, '=').value_or(std::pair(std::string_view(word), std::string_view()));
    if (!given.emplace(name.substr(name.starts_with("node/") ? 5 : 0), address).second)
      co_return fail(Code::bad_request, "{} is named twice", quote(name));
  }
  CO_TRY_LET(list, co_await client.get(client.target(Node::info())));
  std::vector<UpgradeTarget> targets;
  for (const Peek item : Peek(list)["items"].items()) {
    CO_TRY_LET(node, typed<Node>(item.members()));
    const auto named = given.extract(node->meta.name);
    const bool has_own_agent = node->status.identity.joined && !node->is_simulated();
    if (!named.empty() && !has_own_agent)
      co_return fail(Code::bad_request, "{} is a server's own node, or is simulated", node->meta.name);
    if (!has_own_agent || (!words.empty() && named.empty())) continue;
    const bool is_given = !named.empty() && !named.mapped().empty();
    targets.push_back(
        {node, is_given ? named.mapped() : item["metadata"]["annotations"][ssh_address_annotation].text()});
  }
  if (!given.empty()) co_return fail(Code::not_found, "there is no node {}", quote(given.begin()->first));
  co_return targets;
}

Result<> check_upgrade_addresses(const std::vector<UpgradeTarget>& targets) {
  Strings unknown;
  for (const auto& [node, address] : targets) {
    if (address.empty()) {
      unknown.push_back(node->meta.name);
    } else if (const FieldError error = check_ssh_address(address)) {
      return fail(Code::bad_request, "{0}: {1}; give its address as in: drover node upgrade {0}=USER@HOST",
                  node->meta.name, *error);
    }
  }
  if (unknown.empty()) return {};
  return fail(Code::bad_request,
              "the ssh address of {} is not known; give each once, as in: drover node upgrade {}=USER@HOST",
              join_some(unknown, 10), unknown.front());
}

/// Takes nodes from the front of `waiting` until `count` need a new agent, and upgrades those side by side.
Task<Result<>> upgrade_some(Client& client, const SetupPlan& plan, std::list<UpgradeTarget>& waiting,
                            std::int64_t count) {
  std::list<NodeUpgrade> batch;
  auto next = waiting.begin();
  while (next != waiting.end() && std::ssize(batch) < count) {
    NodeUpgrade& upgrade = batch.emplace_back(client, plan, *next);
    co_await upgrade.prepare();
    if (const std::optional<Error> failure = upgrade.failure()) {
      batch.pop_back();
      for (NodeUpgrade& earlier : batch) co_await earlier.abandon();
      co_return Failure(*failure);
    }
    if (upgrade.is_up_to_date()) {
      say(fmt::format("node/{} is up to date", upgrade.name()));
      batch.pop_back();
      next = waiting.erase(next);
    } else {
      ++next;
    }
  }
  std::vector<Task<>> restarts;
  for (NodeUpgrade& upgrade : batch) restarts.push_back(upgrade.finish());
  co_await all_of(std::move(restarts));
  Strings failures;
  for (const NodeUpgrade& upgrade : batch) {
    if (const std::optional<Error>& failure = upgrade.failure()) {
      failures.push_back(failure->message);
    } else {
      waiting.remove_if([&](const UpgradeTarget& target) { return target.node->meta.name == upgrade.name(); });
    }
  }
  if (!failures.empty()) co_return fail(Code::failed, "{}", join(failures, " "));
  co_return {};
}

}  // namespace

Exit run_node_upgrade(Client& client, NodeUpgradeOptions options) {
  if (options.parallel == 0) co_return fail(Code::bad_request, "--parallel: it must be 1 or more");
  CO_TRY_LET(plan, co_await SetupPlan::make(client, options.host));
  CO_TRY_LET(targets, co_await find_upgrade_targets(client, options.nodes));
  if (targets.empty()) say("No node has joined. A server's own node is upgraded with the server.");
  const std::size_t passed_over = std::erase_if(targets, [&](const UpgradeTarget& target) {
    // An outdated node that was Lost stays so until it is upgraded. Whoever names it knows that it is back.
    if (target.node->is_alive() || (target.node->is_outdated() && !options.nodes.empty())) return false;
    say_to_stderr(fmt::format("warning: node/{} is not Ready, so it is left as it is", target.node->meta.name));
    return true;
  });
  CO_TRY(check_upgrade_addresses(targets));
  std::list<UpgradeTarget> waiting(targets.begin(), targets.end());
  // The first goes alone, so that a bad binary touches one node.
  for (std::int64_t count = 1; !waiting.empty(); count = options.parallel) {
    const Result<> upgraded = co_await upgrade_some(client, plan, waiting, count);
    if (upgraded) continue;
    Strings names;
    for (const UpgradeTarget& target : waiting) names.push_back(target.node->meta.name);
    co_return fail(Code::failed, "{} Not upgraded: {}.", upgraded.error().message, join_some(names, 10));
  }
  co_return passed_over == 0 ? exit_code::done : exit_code::done_in_part;
}

}  // namespace drover
