#include "cli/catalog/catalog_commands.hpp"
#include "cli/client/targets.hpp"
#include "cli/output.hpp"
#include "formats/catalog/rendering.hpp"
#include "model/job.hpp"
#include "model/needs.hpp"
#include "model/stack.hpp"
#include "model/volume.hpp"

namespace drover {
namespace {

/// A Stack's Volumes that have data.
struct StackVolumes {
  /// The Volumes that the Stack made, and that nothing else mounts.
  Strings own;
  /// A line for each of the others.
  Strings shared;
};

/// By a Volume's name, the titles of what mounts it: the Stack's members, and the rest.
using Users = NameMap<std::pair<Strings, Strings>>;

template <class Work>
Task<Result<>> add_users(Client& client, const Target& stack, Users& users) {
  CO_TRY_LET(list, co_await client.get({&Work::info(), stack.ns}));
  for (const Peek item : Peek(list)["items"].items()) {
    CO_TRY_LET(work, typed<Work>(item.members()));
    Strings names = needs_of(work->spec.replica_template).volumes;
    // The owner's title stands for its per-replica volumes.
    names.push_back(work->title());
    if (!work->meta.owners->empty()) continue;
    for (const std::string& name : names) {
      if (stack_of(*work) == stack.name) {
        users[name].first.push_back(work->title());
      } else {
        users[name].second.push_back(work->title());
      }
    }
  }
  co_return {};
}

Task<Result<StackVolumes>> stack_volumes_of(Client& client, const Target& stack) {
  Users users;
  CO_TRY(co_await add_users<Workload>(client, stack, users));
  CO_TRY(co_await add_users<Job>(client, stack, users));
  CO_TRY_LET(list, co_await client.get({&Volume::info(), stack.ns}));
  StackVolumes stack_volumes;
  for (const Peek item : Peek(list)["items"].items()) {
    CO_TRY_LET(volume, typed<Volume>(item.members()));
    const auto& [members, others] = users[volume->meta.name];
    const std::string_view holder = stack_of(*volume);
    const bool is_made_by_it =
        holder == stack.name ||
        (holder.empty() && item["metadata"]["annotations"][left_by_annotation].text() == stack.name) ||
        !users[qualified("workload", volume->status.workload)].first.empty();
    if (volume->status.node.empty() || (!is_made_by_it && members.empty())) continue;
    if (is_made_by_it && others.empty() && volume->status.host_paths.empty() && !volume->spec.is_external) {
      stack_volumes.own.push_back(volume->meta.name);
    } else {
      stack_volumes.shared.push_back(
          fmt::format("{} is kept, since {}", volume->title(),
                      others.empty() ? "the Stack did not make it" : others.front() + " mounts it"));
    }
  }
  co_return stack_volumes;
}

}  // namespace

Exit run_uninstall(Client& client, std::string stack, bool destroys_data, bool dry_run, WaitOptions wait) {
  CO_TRY_LET(target, stack_called(client, stack));
  RemoveOptions removal{.words = {target.title()}, .dry_run = dry_run, .wait = wait};
  if (!destroys_data) co_return co_await run_delete(client, removal);
  if (!wait.wanted) co_return fail(Code::bad_request, "--data must wait until the replicas have gone");
  CO_TRY_LET(stack_volumes, co_await stack_volumes_of(client, target));
  removal.tells_of_data = false;
  removal.ignore_not_found = !stack_volumes.own.empty();
  CO_TRY(co_await run_delete(client, removal));
  for (const std::string& line : stack_volumes.shared) say(line);
  for (const std::string& name : stack_volumes.own) {
    if (dry_run) say(fmt::format("volume/{} deleted, with its data (dry run)", name));
    if (!dry_run) CO_TRY(co_await run_delete(client, {.words = {"volume", name}, .data = true, .wait = wait}));
  }
  if (dry_run || !stack_volumes.shared.empty()) co_return exit_code::done;
  co_return co_await run_delete(client,
                                {.words = {"secret", catalog::passwords_of(target.name)}, .ignore_not_found = true});
}

}  // namespace drover
