#include "cli/apply/takeover.hpp"

#include <csignal>

#include "base/waiting.hpp"
#include "cli/output.hpp"
#include "io/process.hpp"
#include "model/replica.hpp"
#include "model/rollout.hpp"

namespace drover {
namespace {

Task<Result<std::int64_t>> count_restarts(Client& client, const Conversion& conversion) {
  CO_TRY_LET(list, co_await client.get(client.target(Replica::info())));
  std::int64_t restarts = 0;
  for (const Peek item : Peek(list)["items"].items()) {
    CO_TRY_LET(replica, typed<Replica>(item.members()));
    const auto is_its_owner = [&](const auto& service) {
      return replica->owner() != nullptr && service.second.first->name() == replica->owner()->name;
    };
    if (std::ranges::any_of(conversion.services, is_its_owner)) restarts += replica->status.restarts();
  }
  co_return restarts;
}

Task<Result<>> expect_done(Exit step) {
  CO_TRY_LET(code, co_await std::move(step));
  co_return code == exit_code::done ? Result<>() : fail(Code::failed, "the project has not become ready");
}

Task<Result<>> switch_over(Client& client, ComposeProject& project, const Conversion& conversion,
                           const TakeoverSteps& steps) {
  CO_TRY(co_await project.stop_containers(conversion));
  CO_TRY(co_await expect_done(steps.apply()));
  // A first revision is not verified as an update is, and the old containers are the only way back.
  while (true) {
    CO_TRY_LET(before, co_await count_restarts(client, conversion));
    co_await sleep(RolloutPolicy().verify);
    CO_TRY(co_await expect_done(steps.wait()));
    CO_TRY_LET(after, co_await count_restarts(client, conversion));
    if (after == before) co_return {};
  }
}

/// The old containers may start only once none of Drover's has their data and their ports.
Task<Result<>> switch_back(Client& client, ComposeProject& project, const Target& stack, const TakeoverSteps& steps) {
  CO_TRY_LET(code, co_await run_delete(client, {.words = {stack.title()}, .ignore_not_found = true}));
  if (code != exit_code::done) co_return fail(Code::failed, "{} could not be deleted", stack.title());
  co_await steps.discard();
  co_return co_await project.resume();
}

}  // namespace

Task<Result<std::unique_ptr<ComposeProject>>> prepare_takeover(Client& client, Sources& sources, const Strings& files,
                                                               ReadOptions options) {
  if (sources.claims.back().format != Format::compose)
    co_return fail(Code::bad_request, "--take-over is for a Compose file, and there is none");
  CO_TRY_LET(project, co_await ComposeProject::find(client, sources.claims.back().source));
  CO_TRY(project->add_data_to(options));
  CO_TRY(co_await read_again(sources, files, std::move(options)));
  CO_TRY(project->check_covered_by(*sources.conversion));
  co_return std::move(project);
}

Exit take_over(Client& client, ComposeProject& project, const Sources& sources, TakeoverSteps steps) {
  const Target stack = client.target(Stack::info(), sources.claims.back().name);
  const Result<json::object> known = co_await client.get(stack);
  if (!known && known.error().code != Code::not_found) co_return Failure(known.error());
  if (known && project.is_running())
    co_return fail(Code::conflict, "Drover has {} already, and docker compose runs it on {} too; take one down first",
                   stack.title(), project.node());

  Signals interruption(co_await CurrentLoop(), {SIGINT, SIGTERM, SIGHUP});
  const Result<> switched = co_await unless(interruption.next(), {Code::failed, "interrupted"},
                                            switch_over(client, project, *sources.conversion, steps));
  // With nothing to start again, as after a takeover that was killed, all stays for the next try.
  if (!switched && !project.is_running()) co_return Failure(switched.error());
  if (!switched) {
    print_error(switched.error());
    if (const Result<> undone = co_await switch_back(client, project, stack, steps); !undone)
      co_return fail(Code::failed,
                     "the old containers could not all be started again, so run drover delete {} and "
                     "then docker compose up on {}: {}",
                     stack.title(), project.node(), undone.error().message);
    co_return fail(Code::failed, "nothing was taken over, and docker compose runs the project again on {}",
                   project.node());
  }
  if (const Result<> retired = co_await project.retire(); !retired)
    co_return while_doing("the project runs under Drover, but run this again to remove its old containers",
                          retired.error());
  say(fmt::format("{} is taken over, and its old containers on {} are removed", stack.title(), project.node()));
  co_return exit_code::done;
}

}  // namespace drover
