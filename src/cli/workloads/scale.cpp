#include <unistd.h>

#include "base/random.hpp"
#include "base/yaml.hpp"
#include "cli/apply/awaiting.hpp"
#include "cli/client/targets.hpp"
#include "cli/output.hpp"
#include "cli/workloads/progress.hpp"
#include "controllers/scaling/filters.hpp"
#include "formats/commands/scale_command.hpp"
#include "formats/commands/scale_report.hpp"
#include "io/files.hpp"

namespace drover {

namespace {

constexpr const char* usual_scale_file = "scale-file.yml";

Result<std::vector<ScaleItem>> items_in(const std::string& file) {
  const Result<std::string> bytes =
      file == "-" ? read_all(STDIN_FILENO, "standard input", largest_yaml_file) : read_file(file, largest_yaml_file);
  if (!bytes) return fail(Code::bad_request, "{}", bytes.error().message);
  Result<std::vector<ScaleItem>> items = read_scale_file(*bytes, file == "-" ? "<stdin>" : file);
  if (!items) items.error().causes = {{"", items.error().message}};
  return items;
}

Exit scale_by_filter(Client& client, ScaleOptions options) {
  const ScaleSpec spec{std::move(options.items), options.queue, options.wait.wanted, options.wait.timeout};
  Random random = Random::from_system();
  const Target request{&ScaleRequest::info(),
                       client.was_given_namespace() ? client.ns() : spec.namespace_or(client.ns()),
                       fmt::format("scale-{}{}", random.name_suffix(), random.name_suffix())};
  CO_TRY_LET(document, co_await client.send("POST", Target{request.kind, request.ns}.path(),
                                            scale_document(request.name, request.ns, spec),
                                            options.dry_run ? Pairs{{"dryRun", "All"}} : Pairs()));

  ScaleReport report(options.dry_run);
  ObjectWatcher watcher(client, request);
  while (!document.empty()) {
    CO_TRY_LET(now, typed<ScaleRequest>(std::move(document)));
    for (const std::string& line : report.new_lines(now->status)) say(line);
    if (now->status.phase != ScalePhase::running) {
      for (const std::string& line : now->status.shortfalls) say_to_stderr(line);
      co_return ScaleReport::exit_code(now->status);
    }
    Result<json::object> next = co_await watcher.next();
    if (!next) co_return while_doing(request.title() + " goes on, but cannot be followed", next.error());
    document = std::move(*next);
  }
  co_return fail(Code::failed, "{} was deleted, which halted it", request.title());
}

/// A manual workload stores no count, so `--to` becomes a scale request for the difference.
Exit scale_manual(Client& client, const Workload& workload, std::int64_t to, ScaleOptions options) {
  if (to == workload.status.desired) {
    say(fmt::format("{} has {} already", workload.title(), counted(to, "replica")));
    co_return exit_code::done;
  }
  CO_TRY_LET(filter, Rule::parse(fmt::format("{}=={}", workload_filter, workload.meta.name)));
  options.items = {{{filter}, to - workload.status.desired}};
  co_return co_await scale_by_filter(client, std::move(options));
}

Exit remove_named(Client& client, ScaleOptions options) {
  CO_TRY_LET(workload, workload_called(client, options.workload));
  Pairs query = options.dry_run ? Pairs{{"dryRun", "All"}} : Pairs();
  for (std::string& name : options.remove) {
    if (name.starts_with("replica/")) name.erase(0, name.find('/') + 1);
    query.emplace_back("replica", name);
  }
  CO_TRY_LET(reply, co_await client.send("POST", workload.path() + "/remove", {}, query));
  for (const std::string& name : options.remove)
    say(fmt::format("{}: removed {}{}", workload.name, name, options.dry_run ? " (dry run)" : ""));
  if (!options.wait.wanted) co_return exit_code::done;
  co_return co_await wait_until_ready(
      client, {{workload, Peek(reply)["metadata"]["generation"].integer(), WaitGoal::count}}, options.wait.timeout);
}

Exit scale_to(Client& client, std::int64_t to, ScaleOptions options) {
  CO_TRY_LET(workload, workload_called(client, options.workload));
  CO_TRY_LET(document, co_await client.get(workload));
  CO_TRY_LET(present, typed<Workload>(std::move(document)));
  if (present->spec.is_manual()) co_return co_await scale_manual(client, *present, to, std::move(options));
  CO_TRY_LET(plan, co_await fetch_plan(client, workload, to));
  std::int64_t generation = 0;
  if (!options.dry_run) {
    CO_TRY_LET(scaled, co_await client.send("PATCH", workload.path(), {{"spec", json::object{{"replicas", to}}}}));
    generation = Peek(scaled)["metadata"]["generation"].integer();
  }
  say(fmt::format("{} scaled to {}{}", workload.title(), to, options.dry_run ? " (dry run)" : ""));
  if (plan.bounded != to)
    say(fmt::format("{}: {} holds the count at {}", plan.name, plan.bounded > to ? "atLeast" : "atMost", plan.bounded));
  if (present->spec.per == Per::cluster && plan.desired > plan.bounded)
    say(fmt::format("{}: its batches have {} more; drover scale -f takes those first", plan.name,
                    plan.desired - plan.bounded));
  print_plan(plan);

  const bool is_held =
      plan.placed != plan.desired && std::ranges::any_of(plan.blocked_reasons, [](const BlockedReason& blocked_reason) {
        return blocked_reason.stalls &&
               (blocked_reason.cause == BlockedCause::floor || blocked_reason.cause == BlockedCause::no_room ||
                blocked_reason.cause == BlockedCause::missing_input || blocked_reason.cause == BlockedCause::data ||
                blocked_reason.cause == BlockedCause::quota || blocked_reason.cause == BlockedCause::node_lost);
      });
  if (options.wait.wanted && !is_held)
    CO_TRY(co_await wait_until_ready(client, {{workload, generation, WaitGoal::count}}, options.wait.timeout));
  co_return is_held || plan.bounded != to ? exit_code::done_in_part : exit_code::done;
}

}  // namespace

Exit run_scale(Client& client, ScaleOptions options) {
  if (!options.remove.empty()) {
    if (options.to || options.workload.empty() || !options.items.empty() || !options.file.empty())
      co_return fail(Code::bad_request, "write drover scale WORKLOAD --remove REPLICA");
    co_return co_await remove_named(client, std::move(options));
  }
  const bool is_by_name = options.to || !options.workload.empty();
  if ((is_by_name ? 1 : 0) + (options.items.empty() ? 0 : 1) + (options.file.empty() ? 0 : 1) > 1)
    co_return fail(Code::bad_request, "give one of: -f FILTER -n NUMBER, WORKLOAD --to N, or a scale file");
  if (const std::optional<std::int64_t> to = options.to; to && !options.workload.empty())
    co_return co_await scale_to(client, *to, std::move(options));
  if (is_by_name) co_return fail(Code::bad_request, "write drover scale WORKLOAD --to N");
  if (options.items.empty()) {
    if (options.file.empty() && !exists(usual_scale_file))
      co_return fail(Code::bad_request, "give -f FILTER -n NUMBER, WORKLOAD --to N or --file FILE; there is no {} here",
                     usual_scale_file);
    CO_TRY_LET(items, items_in(options.file.empty() ? usual_scale_file : options.file));
    options.items = std::move(items);
  }
  co_return co_await scale_by_filter(client, std::move(options));
}

}  // namespace drover
