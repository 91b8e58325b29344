#include "controllers/syncs/drift.hpp"

#include "base/encoding.hpp"

namespace drover {
namespace {

std::string title_in_reply(Peek object) { return qualified(lowercase(object["kind"].text()), object["name"].text()); }

std::vector<const Object*> members_of_stacks(const State& state, const Sync& sync) {
  std::vector<const Object*> members;
  // Statefiles and manifests may name other namespaces, and have nothing in the Sync's own.
  for (const Stack* stack : state.view<Stack>()) {
    const bool is_from_it =
        stack->meta.ns == sync.meta.ns || (!stack->spec.commit.empty() && stack->spec.source == sync.spec.url);
    if (stack->meta.name == sync.meta.name && is_from_it)
      members.insert(members.end(), state.members_of(*stack).begin(), state.members_of(*stack).end());
  }
  return members;
}

}  // namespace

Strings pruned_in(Peek dry_run) {
  Strings titles;
  for (const Peek member : dry_run["pruned"].items()) titles.push_back(title_in_reply(member));
  return titles;
}

Strings drift_in(Peek dry_run) {
  Strings lines;
  for (const Peek change : dry_run["changes"].items()) {
    Strings fields;
    for (const Peek field : change["fields"].items()) fields.push_back(field["field"].text());
    // A Job that has ended is cleaned up after a while, and must not run again for that.
    if (change["created"].is_true() && change["kind"].text() != "Job")
      lines.push_back(title_in_reply(change) + " is missing");
    if (!change["created"].is_true() && !fields.empty())
      lines.push_back(fmt::format("{} differs in {}", title_in_reply(change), join_some(fields, 5)));
  }
  for (const std::string& title : pruned_in(dry_run)) lines.push_back(title + " is not in the repository");
  return lines;
}

std::string fingerprint_of_stacks(const State& state, const Sync& sync) {
  std::string versions;
  for (const Object* member : members_of_stacks(state, sync)) versions += member->meta.resource_version + ' ';
  return short_hash(versions, 32);
}

NameMap<std::string> revisions_of_stacks(const State& state, const Sync& sync) {
  NameMap<std::string> revisions;
  for (const Object* member : members_of_stacks(state, sync)) {
    if (const auto* workload = member->as<Workload>(); workload != nullptr && !workload->meta.is_being_deleted())
      revisions[qualified(member->meta.ns, member->meta.name)] = workload->status.revision;
  }
  return revisions;
}

std::string describe_rollback(const State& state, const Sync& sync) {
  for (const auto& [key, revision] : sync.status.revisions) {
    const auto [ns, name] = cut(key, '/').value_or(std::pair("", ""));
    const auto* workload = state.get<Workload>(ns, name);
    if (workload == nullptr || workload->status.revision == revision || !workload->status.rollout.is_rollback) continue;
    const std::optional<RolloutFailure>& failure = workload->status.rollout.failure;
    return fmt::format("{} has gone back from {}{}", workload->title(), short_commit(sync.status.commit),
                       failure ? ": " + failure->message : "");
  }
  return "";
}

}  // namespace drover
