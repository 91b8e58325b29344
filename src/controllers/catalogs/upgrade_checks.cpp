#include "controllers/catalogs/upgrade_checks.hpp"

#include <algorithm>

#include "base/cron.hpp"
#include "base/encoding.hpp"
#include "catalog/offers.hpp"
#include "model/backup_target.hpp"
#include "model/version_range.hpp"
#include "state/data_group.hpp"
#include "state/stacks.hpp"

namespace drover::catalog {
namespace {

/// A dependency's versions are its own, so it follows only while it promises to work as before.
bool is_in_reach(const InstalledEntry& part, const EntrySpec& offer, const Stack& stack, const AutoUpgrade& policy) {
  const bool is_root = part.entry == stack.spec.entry;
  if (offer.version == part.version && !is_root) return true;
  const Result<VersionRange> range = VersionRange::parse(is_root ? policy.versions : "^" + part.version);
  return range && range->contains(offer.version) && !is_earlier_version(offer.version, part.version);
}

std::vector<const BackupTarget*> active_targets(const State& state) {
  std::vector<const BackupTarget*> targets = state.view<BackupTarget>();
  std::erase_if(targets, [](const BackupTarget* target) { return target->spec.is_suspended; });
  return targets;
}

void judge_workload(const State& state, const Workload& workload, Time since, Trial& trial) {
  const WorkloadStatus& status = workload.status;
  const RolloutStatus& rollout = status.rollout;
  // An upgrade that leaves a workload alone also leaves its record of an earlier failure.
  const auto* failed = rollout.failure ? state.get<Revision>(workload.meta.ns, rollout.failure->revision) : nullptr;
  if (rollout.failure && (rollout.is_under_way() || (failed != nullptr && failed->meta.created >= since)))
    trial.failure = fmt::format("{} has failed: {}", workload.title(), rollout.failure->message);
  const bool is_ready = status.observed_generation == workload.meta.generation && status.holds("Ready") != nullptr &&
                        !rollout.is_under_way();
  if (is_ready && (!rollout.watch || !trial.awaited.empty())) return;
  trial.is_only_watched = trial.is_only_watched && is_ready;
  const Condition* stalled = status.holds("Stalled");
  trial.awaited = workload.title() + (stalled == nullptr ? "" : fmt::format(" ({})", stalled->message));
}

}  // namespace

Result<std::optional<UpgradeOffer>> upgrade_offered_to(const State& state, const Stack& stack,
                                                       const AutoUpgrade& policy) {
  if (stack.status.upgrades.empty()) return std::nullopt;
  UpgradeOffer found;
  std::string digests;
  for (const InstalledEntry& part : stack.spec.parts) {
    TRY_LET(offer, find_offer(state, stack.meta.ns, part.entry));
    if (!is_in_reach(part, offer, stack, policy))
      return fail(Code::conflict, "{} {} is outside what it follows; to go there, run: drover upgrade {}", part.entry,
                  offer.version, stack.meta.name);
    if (!part.signed_by.empty() && offer.signed_by.empty())
      return fail(Code::conflict, "{} is no longer signed", part.entry);
    if (part.entry == stack.spec.entry) found.version = offer.version;
    digests += offer.digest;
  }
  // Any catalog of the namespace may be the source of a new dependency.
  found.is_projects = std::ranges::any_of(catalogs_for(state, stack.meta.ns),
                                          [](const Catalog* catalog) { return catalog->meta.by_project; });
  found.digest = short_hash(digests, 16);
  return found;
}

Time window_opens(const AutoUpgrade& policy, Time now) {
  const Result<Cron> cron = Cron::parse(policy.cron, policy.time_zone);
  if (!cron) return policy.cron.empty() ? now : Time::max();
  return std::max(cron->next_after(now - policy.length), now);
}

Trial trial_of_work(const State& state, const Stack& stack, Time since) {
  Trial trial;
  for (const Object* work : work_of(state, stack)) {
    const auto* job = work->as<Job>();
    if (job == nullptr) {
      judge_workload(state, *work->as<Workload>(), since, trial);
    } else if (job->status.has_ended_badly() && job->status.finished >= since) {
      trial.failure = fmt::format("{} has failed: {}", job->title(), job->status.message);
    } else if (!job->status.has_ended() && job->status.phase != JobPhase::scheduled &&
               job->status.phase != JobPhase::suspended) {
      trial.awaited = job->title();
      trial.is_only_watched = false;
    }
  }
  return trial;
}

std::vector<const Volume*> volumes_to_back_up(const State& state, const Stack& stack) {
  const auto is_member = [&](const Object* object) {
    return object != nullptr && stack_of(*object) == stack.meta.name;
  };
  std::vector<const Volume*> volumes =
      active_targets(state).empty() ? std::vector<const Volume*>() : state.view<Volume>(stack.meta.ns);
  std::erase_if(volumes, [&](const Volume* volume) {
    const bool is_used = is_member(volume) || is_member(state.get<Workload>(stack.meta.ns, volume->status.workload)) ||
                         std::ranges::any_of(state.mounters_of(stack.meta.ns, volume->meta.name), is_member);
    return !is_used || !volume->status.seen || !why_not_backed_up(state, *volume).empty();
  });
  return volumes;
}

Trial trial_of_backups(const State& state, const Stack& stack, Time since) {
  Trial trial;
  for (const Volume* volume : volumes_to_back_up(state, stack)) {
    for (const BackupTarget* target : active_targets(state)) {
      const BackupRecord* record = lookup(volume->status.backups, target->meta.name);
      if (record != nullptr && record->taken >= since) continue;
      trial.awaited = fmt::format("the backup of {} to {}", volume->title(), target->title());
      if (record != nullptr && record->tried >= since && !record->failure.empty())
        trial.failure = fmt::format("{} has failed: {}", trial.awaited, record->failure);
    }
  }
  return trial;
}

}  // namespace drover::catalog
