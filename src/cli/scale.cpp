#include "cli/output.hpp"
#include "cli/progress.hpp"
#include "cli/targets.hpp"

namespace drover {

Exit run_scale(Client& client, ScaleOptions options) {
  CO_TRY_LET(targets, parse_targets(client, cut(options.workload, '/') ? Strings{options.workload}
                                                                       : Strings{"workload", options.workload}));
  const Target& workload = targets.front();
  if (workload.kind != &Workload::info()) co_return fail(Code::bad_request, "only a workload can be scaled");

  CO_TRY_LET(plan, co_await fetch_plan(client, workload, options.to));
  std::int64_t generation = 0;
  if (!options.dry_run) {
    CO_TRY_LET(scaled,
               co_await client.send("PATCH", workload.path(), {{"spec", json::object{{"replicas", options.to}}}}));
    generation = Peek(scaled)["metadata"]["generation"].integer();
  }
  say(fmt::format("{} scaled to {}{}", workload.title(), options.to, options.dry_run ? " (dry run)" : ""));
  if (plan.bounded != options.to)
    say(fmt::format("{}: {} holds the count at {}", plan.name, plan.bounded > options.to ? "atLeast" : "atMost",
                    plan.bounded));
  print_plan(plan);

  const bool is_held = plan.placed != plan.desired && std::ranges::any_of(plan.obstacles, [](const Obstacle& obstacle) {
                         return obstacle.stalls && (obstacle.reason == "Floor" || obstacle.reason == "NoRoom" ||
                                                    obstacle.reason == "MissingInput" || obstacle.reason == "Data" ||
                                                    obstacle.reason == "Quota" || obstacle.reason == "NodeLost");
                       });
  if (options.wait.wanted && !is_held)
    CO_TRY(co_await wait_until_ready(client, {{workload, generation}}, options.wait.timeout));
  co_return is_held || plan.bounded != options.to ? exit_code::done_in_part : exit_code::done;
}

}  // namespace drover
