#include "cli/workloads/progress.hpp"

#include "base/waiting.hpp"
#include "cli/client/targets.hpp"
#include "cli/nodes/traffic_faults.hpp"
#include "cli/output.hpp"
#include "cli/workloads/queue_place.hpp"
#include "formats/commands/shell_words.hpp"

namespace drover {
namespace {

constexpr std::size_t replicas_explained = 5;

/// Adds what would help. Each remedy's commands share one line, so that the line can be pasted whole.
void add_advice(const Client& client, const BlockedReason& blocked_reason, Strings& lines) {
  const std::string host = client.given_host().empty() ? "" : " " + shell_words({"-H", client.given_host()});
  for (std::string_view lead = "What would help"; const Help& help : blocked_reason.help) {
    lines.push_back(
        fmt::format("  {}: {}{}", std::exchange(lead, "Or"), help.words, help.commands.empty() ? '.' : ':'));
    if (!help.commands.empty()) lines.push_back(fmt::format("    {}{}", join(help.commands, host + " && "), host));
  }
}

std::string replica_status_line(const Replica& replica) {
  const std::string& name = replica.meta.name;
  if (!replica.is_placed()) return name + " has no node yet.";
  if (replica.is_ready()) return fmt::format("{} is ready on {}.", name, replica.spec.node);
  std::string line = fmt::format("{} on {} is {}", name, replica.spec.node, name_of(replica.status.phase));
  if (replica.spec.standby) line += " (on standby)";
  if (replica.spec.reservation)
    line += fmt::format(" (its room is free once {} has exited)", join_some(replica.spec.reservation->awaits));
  if (replica.spec.stop) line += fmt::format(" ({})", replica.spec.stop->reason.text());
  return line + (replica.status.message.empty() ? "." : ": " + replica.status.message);
}

/// A replica can be ready on a node that others cannot reach. A reader who may not list nodes is told nothing.
Task<Strings> traffic_faults_of(Client& client, Target target) {
  const json::object nodes = (co_await client.get({&Node::info()})).value_or(json::object());
  NameMap<std::string> everywhere = traffic_faults_in(Peek(nodes));
  if (everywhere.empty()) co_return Strings();
  NameMap<std::string> faults;
  for (const json::object& replica : (co_await replicas_of(client, target)).value_or(std::vector<json::object>()))
    faults.insert(everywhere.extract(Peek(replica)["spec"]["node"].text()));
  co_return first_traffic_faults(faults);
}

}  // namespace

Task<Result<Summary>> fetch_plan(Client& client, Target workload, std::optional<std::int64_t> replicas) {
  HttpRequest request{"GET", workload.path() + "/plan"};
  if (replicas) request.query.emplace_back("replicas", std::to_string(*replicas));
  CO_TRY_LET(reply, co_await client.call(std::move(request)));
  co_return decode<Summary>(to_json(reply), "plan");
}

Strings plan_status_lines(const Client& client, const Summary& plan) {
  Strings lines{fmt::format("{}: {} of {} placed, {} ready{}.", plan.name, plan.placed, plan.desired, plan.ready,
                            plan.outdated > 0 ? fmt::format(", {} outdated", plan.outdated) : "")};
  for (std::set<std::string_view> advised; const BlockedReason& blocked_reason : plan.blocked_reasons) {
    lines.front() += ' ' + blocked_reason.message;
    if (advised.insert(blocked_reason.advice).second) add_advice(client, blocked_reason, lines);
  }
  return lines;
}

void print_plan(const Summary& plan) {
  for (const auto& [reason, words] : plan.actions()) say(fmt::format("{}: {}", plan.name, words));
  if (plan.outdated > 0) say(fmt::format("{}: replace {}", plan.name, counted(plan.outdated, "outdated replica")));
  for (const BlockedReason& blocked_reason : plan.blocked_reasons) {
    if (blocked_reason.cause != BlockedCause::stopping && blocked_reason.cause != BlockedCause::seizing)
      say(fmt::format("{}: {} of {} placed. {}", plan.name, plan.placed, plan.desired, blocked_reason.message));
  }
}

Task<Result<Strings>> explain(Client& client, Target target) {
  const bool is_workload = target.kind == &Workload::info();
  CO_TRY_LET(replicas, co_await replicas_of(client, target));
  Strings lines;
  Target workload = is_workload ? target : Target();
  for (json::object& document : replicas) {
    CO_TRY_LET(replica, typed<Replica>(std::move(document)));
    if (is_workload && (replica->is_ready() || !replica->is_placed() || replica->status.phase == Phase::succeeded))
      continue;
    lines.push_back((is_workload ? "  " : "") + replica_status_line(*replica));
    if (!replica->is_placed() && replica->owner() != nullptr)
      workload = {&Workload::info(), target.ns, replica->owner()->name};
  }
  if (lines.size() > replicas_explained + 1) {
    lines[replicas_explained] = fmt::format("  and {} more", lines.size() - replicas_explained);
    lines.resize(replicas_explained + 1);
  }
  if (workload.kind == nullptr) co_return lines;
  CO_TRY_LET(plan, co_await fetch_plan(client, workload));
  std::ranges::copy(plan_status_lines(client, plan), std::inserter(lines, is_workload ? lines.begin() : lines.end()));
  constexpr std::string_view job_prefix = "job-";
  if (plan.placed < plan.desired && workload.name.starts_with(job_prefix)) {
    std::string place = co_await place_in_queue(client, workload.ns, workload.name.substr(job_prefix.size()));
    if (!place.empty()) lines.push_back(std::move(place));
  }
  co_return lines;
}

Exit run_why(Client& client, std::string target) {
  CO_TRY_LET(found, co_await find_workload_or_replica(client, std::move(target)));
  CO_TRY_LET(lines, co_await explain(client, found));
  for (const std::string& line : lines) say(line);
  for (const std::string& line : co_await traffic_faults_of(client, found)) say("  But " + line);
  co_return exit_code::done;
}

}  // namespace drover
