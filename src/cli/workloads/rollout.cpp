#include <unistd.h>

#include "cli/apply/awaiting.hpp"
#include "cli/catalog/answers.hpp"
#include "cli/client/targets.hpp"
#include "cli/output.hpp"
#include "io/terminal.hpp"
#include "model/image_list.hpp"
#include "model/replica.hpp"
#include "model/stack.hpp"
#include "model/sync.hpp"

namespace drover {
namespace {

Task<Result<std::shared_ptr<const Workload>>> fetch_workload(Client& client, const Target& target) {
  CO_TRY_LET(document, co_await client.get(target));
  co_return typed<Workload>(std::move(document));
}

using Revisions = std::map<std::int64_t, std::shared_ptr<const Revision>>;

/// By number, without those that only a Batch runs.
Task<Result<Revisions>> fetch_revisions(Client& client, const Target& workload) {
  CO_TRY_LET(list, co_await client.get({&Revision::info(), workload.ns},
                                       selector_query("", fmt::format("{}={}", owner_field, workload.name))));
  Revisions revisions;
  for (const Peek item : Peek(list)["items"].items()) {
    CO_TRY_LET(revision, typed<Revision>(item.members()));
    if (!revision->spec.is_amended) revisions[revision->spec.number] = revision;
  }
  co_return revisions;
}

std::string where_undo_leads(const Revisions& known_before, Peek revision) {
  const std::int64_t number = revision["spec"]["number"].integer();
  if (known_before.contains(number)) return fmt::format("to revision {}", number);
  const Peek run_as = revision["spec"]["template"]["runAs"];
  const auto had_other_ids = [&](const auto& known) {
    const std::optional<RunAs>& ids = known.second->spec.replica_template.run_as;
    return ids && (ids->uid != run_as["uid"].integer() || ids->gid != run_as["gid"].integer());
  };
  if (run_as.exists() && std::ranges::any_of(known_before, had_other_ids))
    return fmt::format("under the uid {}, as revision {}", run_as["uid"].integer(), number);
  return fmt::format("with today's Secrets, as revision {}", number);
}

std::string revision_status_of(const Revision& revision, const WorkloadStatus& status) {
  const RolloutStatus& rollout = status.rollout;
  const std::string& name = revision.meta.name;
  if (rollout.failure && rollout.failure->revision == name) return "failed";
  if (name == status.revision) return rollout.is_under_way() ? "rolling out" : "current";
  return name == rollout.stable ? "stable" : name == rollout.previous ? "previous" : "";
}

/// What sets it apart from the one before.
std::string change_in(const Revision& revision, const Revision* before) {
  if (before == nullptr) return "";
  Strings parts;
  if (!same(revision.spec.replica_template, before->spec.replica_template)) parts.emplace_back("template");
  for (const auto& [image, pin] : revision.spec.images) {
    if (const ImagePin* earlier = lookup(before->spec.images, image);
        earlier != nullptr && !earlier->is_same_image(pin))
      parts.push_back("image " + image);
  }
  if (revision.spec.restarts > before->spec.restarts) parts.emplace_back("restart");
  for (const auto& [title, version] : revision.spec.inputs) {
    if (const std::string* earlier = lookup(before->spec.inputs, title); earlier != nullptr && *earlier != version)
      parts.push_back(title);
  }
  return join(parts, ",");
}

/// On a terminal, shows which revision an undo or a promote is about, and asks whether to go on.
Result<> confirm_steering(const RolloutActionOptions& options, const Workload& workload, const Revision& present) {
  if (options.revision || options.never_asks || !is_among(options.action, "undo promote") ||
      !is_terminal(STDIN_FILENO) || !is_terminal(STDERR_FILENO))
    return {};
  Strings images;
  for (const Container& container : present.spec.replica_template.containers) images.push_back(container.image);
  say_to_stderr(
      fmt::format("{} is at revision {}, with {}.", workload.title(), present.spec.number, join(images, ", ")));
  TRY_LET(is_agreed, ask_yes_or_no(options.action == "undo" ? "Undo it?" : "Promote it?", false));
  return is_agreed ? Result<>() : fail(Code::failed, "nothing was changed");
}

/// The preconditions under which the server is to act: that the rollout still stands as its author saw it.
Result<Pairs> as_seen(const RolloutActionOptions& options, const Workload& workload, const Revisions& revisions) {
  const auto seen = std::ranges::find_if(revisions, [&](const auto& entry) {
    return options.revision ? entry.first == *options.revision : entry.second->meta.name == workload.status.revision;
  });
  if (seen == revisions.end() && options.revision)
    return fail(Code::conflict, "{} has no revision {}; see drover rollout history", workload.title(),
                options.revision.value_or(0));
  if (seen == revisions.end() || (!options.revision && is_among(options.action, "pause resume"))) return Pairs();
  TRY(confirm_steering(options, workload, *seen->second));
  Pairs query{{"revision", seen->second->meta.name}};
  if (options.action == "promote" && !options.all)
    query.emplace_back("step", std::to_string(workload.status.rollout.step));
  return query;
}

}  // namespace

Exit run_rollout_status(Client& client, std::string workload, WaitOptions wait) {
  CO_TRY_LET(target, workload_called(client, workload));
  CO_TRY_LET(now, co_await fetch_workload(client, target));
  if (wait.wanted)
    co_return co_await wait_until_ready(client, {{target, now->meta.generation, WaitGoal::last_rollout}}, wait.timeout);
  say(co_await progress_of(client, *now));
  const RolloutStatus& rollout = now->status.rollout;
  if (rollout.failure && rollout.phase != RolloutPhase::failing) co_return failure_of(*now, *rollout.failure);
  co_return rollout.is_under_way() || now->status.holds("Ready") == nullptr ? exit_code::done_in_part : exit_code::done;
}

Exit run_rollout_history(Client& client, std::string workload) {
  const Loop& loop = co_await CurrentLoop();
  CO_TRY_LET(target, workload_called(client, workload));
  CO_TRY_LET(now, co_await fetch_workload(client, target));
  CO_TRY_LET(replicas, co_await replicas_of(client, target));
  CO_TRY_LET(revisions, co_await fetch_revisions(client, target));
  std::vector<Strings> rows{{"Revision", "Status", "Replicas", "Age", "Changed", "Images"}};
  const bool has_commits = std::ranges::any_of(
      revisions, [](const auto& entry) { return entry.second->meta.annotations.contains(commit_annotation); });
  if (has_commits) rows.front().emplace_back("Commit");
  for (const Revision* before = nullptr; const auto& [number, revision] : revisions) {
    const auto users = std::ranges::count(replicas, revision->meta.name, [](const json::object& replica) {
      return Peek(replica)["spec"]["revision"].text();
    });
    rows.push_back({std::to_string(number), revision_status_of(*revision, now->status), std::to_string(users),
                    format_age(loop.now() - revision->meta.created), change_in(*revision, before),
                    image_list(revision->spec.replica_template, revision->spec.images)});
    const std::string* commit = lookup(revision->meta.annotations, commit_annotation);
    if (has_commits) rows.back().push_back(commit == nullptr ? "" : short_commit(*commit));
    before = revision.get();
  }
  print_rows(rows);
  co_return exit_code::done;
}

Exit run_rollout_action(Client& client, RolloutActionOptions options) {
  CO_TRY_LET(target, workload_called(client, options.workload));
  CO_TRY_LET(now, co_await fetch_workload(client, target));
  CO_TRY_LET(before, co_await fetch_revisions(client, target));
  CO_TRY_LET(query, as_seen(options, *now, before));
  if (options.to) query.emplace_back("to", std::to_string(*options.to));
  if (options.brings_back_secrets) query.emplace_back("secrets", "true");
  if (options.all) query.emplace_back("all", "true");
  CO_TRY_LET(reply, co_await client.send("POST", qualified(target.path(), options.action), {}, query));
  if (options.action == "undo") {
    CO_TRY_LET(revision, co_await client.get({&Revision::info(), target.ns, Peek(reply)["status"]["revision"].text()}));
    say(fmt::format("{} goes back {}", target.title(), where_undo_leads(before, Peek(revision))));
  } else {
    say(fmt::format("{} {}d", target.title(), options.action));
  }
  if (!options.wait.wanted) co_return exit_code::done;
  co_return co_await wait_until_ready(client, {{target, Peek(reply)["metadata"]["generation"].integer()}},
                                      options.wait.timeout);
}

}  // namespace drover
