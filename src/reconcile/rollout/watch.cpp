
#include "reconcile/rollout/watch.hpp"

namespace drover {
namespace {

/// One restart may be a reboot of the node, or someone's `docker kill`.
constexpr std::int64_t restarts_that_fail = 2;
constexpr Duration longest_unreadiness = 1min;

std::vector<const Replica*> watched_among(const ServicePlanning& planning, const ReplicaSet& replicas, Time since) {
  std::vector<const Replica*> watched;
  std::ranges::copy_if(replicas, std::back_inserter(watched), [&](const Replica* replica) {
    return replica->meta.created <= since && replica->is_placed() && !replica->is_lost() && !replica->is_stopping() &&
           !replica->spec.standby && !planning.is_outdated(*replica);
  });
  return watched;
}

/// The most of any one container, since a reboot restarts all of a replica's containers once.
std::int64_t most_restarts_in(const Replica& replica) {
  std::int64_t most = 0;
  for (const ContainerStatus& container : replica.status.containers) most = std::max(most, container.restarts);
  return most;
}

std::int64_t restarts_among(const std::vector<const Replica*>& replicas) {
  std::int64_t sum = 0;
  for (const Replica* replica : replicas) sum += most_restarts_in(*replica);
  return sum;
}

bool has_restarted_since(const Replica& replica, Time since) {
  return std::ranges::any_of(replica.status.containers, [since](const ContainerStatus& container) {
    return container.restarts > 0 && container.started > since;
  });
}

/// False if no replica has exited, has restarted or fails its checks, as when those that are not ready are just
/// starting.
bool shows_any_symptom(const ReplicaGroup& group) {
  const auto fails_checks = [](const Replica* replica) { return replica->status.reason == ReplicaReason::not_ready; };
  return !group.troubled.empty() || !group.restarted.empty() ||
         std::ranges::any_of(group.cohorts, [&](const auto& entry) {
           return entry.first.is_placed && !entry.first.passes_checks &&
                  std::ranges::any_of(entry.second.members(), fails_checks);
         });
}

/// Compares all that a rollback brings back: the template, the images and the ConfigMaps.
bool would_rollback_change(const RevisionSpec& from, const RevisionSpec& to) {
  const auto is_other_image = [&](const auto& entry) {
    const ImagePin* earlier = lookup(to.images, entry.first);
    return earlier != nullptr && !earlier->is_same_image(entry.second);
  };
  const auto is_other_config_map = [&](const auto& entry) {
    const std::string* earlier = lookup(to.inputs, entry.first);
    return entry.first.starts_with("configmap/") && (earlier == nullptr || *earlier != entry.second);
  };
  return !same(from.replica_template, to.replica_template) || std::ranges::any_of(from.images, is_other_image) ||
         std::ranges::any_of(from.inputs, is_other_config_map);
}

}  // namespace

std::optional<RolloutWatch> begin_watch(const ServicePlanning& planning, const RolloutStatus& ending) {
  const Workload& workload = planning.workload;
  const Duration length = workload.spec.rollout.watch;
  if (length == 0s || !ending.is_on_trial() ||
      !would_rollback_change(planning.revision.revision->spec,
                             planning.state.revision(workload.meta.ns, ending.stable).revision->spec))
    return std::nullopt;
  return RolloutWatch{.since = planning.now,
                      .until = planning.now + length,
                      .restarts = restarts_among(watched_among(planning, planning.group.restarted, planning.now)),
                      .earlier = ending.previous};
}

std::optional<LateFailure> check_watched_replicas(ServicePlanning& planning, RolloutWatch& watch) {
  // A replica is unready for a while after each restart, so a workload that is all ready costs no pass over it.
  if (count_current(planning.state, planning.workload, planning.group.placed_unready_by_revision) == 0) {
    watch.unready_since = {};
    return std::nullopt;
  }
  if (!shows_any_symptom(planning.group)) {
    watch.restarts = 0;
    watch.unready_since = {};
    return std::nullopt;
  }
  const std::vector<const Replica*> watched = watched_among(planning, planning.group.all, watch.since);
  const auto is_half = [&](std::int64_t count) { return count > 0 && 2 * count >= std::ssize(watched); };
  const auto after = [&] {
    return format_duration(std::chrono::floor<std::chrono::seconds>(planning.now - watch.since));
  };

  const auto has_exited = [](const Replica* replica) { return replica->status.has_failed_container(); };
  if (is_half(std::ranges::count_if(watched, has_exited))) {
    return LateFailure{name_of(ReplicaReason::exited),
                       fmt::format("its replicas exited {} after it was complete. ", after()),
                       *std::ranges::find_if(watched, has_exited)};
  }

  // A replica that has gone takes its restarts with it.
  const std::int64_t restarts = restarts_among(watched);
  watch.restarts = std::min(watch.restarts, restarts);
  std::vector<const Replica*> restarted;
  std::ranges::copy_if(watched, std::back_inserter(restarted),
                       [&](const Replica* replica) { return has_restarted_since(*replica, watch.since); });
  if (is_half(std::ssize(restarted)) && restarts - watch.restarts >= restarts_that_fail * std::ssize(restarted)) {
    return LateFailure{name_of(ReplicaReason::restarting),
                       fmt::format("its replicas restarted {} times in the {} after it was complete. ",
                                   restarts - watch.restarts, after()),
                       *std::ranges::min_element(restarted, {}, &Replica::is_ready)};
  }

  const auto fails_checks = [](const Replica* replica) { return replica->status.reason == ReplicaReason::not_ready; };
  if (!is_half(std::ranges::count_if(watched, fails_checks))) {
    watch.unready_since = {};
    return std::nullopt;
  }
  if (watch.unready_since == Time()) watch.unready_since = planning.now;
  if (const Time due = watch.unready_since + longest_unreadiness; due > planning.now) {
    planning.plan.look_again_by(due);
    return std::nullopt;
  }
  return LateFailure{name_of(ReplicaReason::not_ready),
                     fmt::format("{} after it was complete, its replicas had been unready for {}. ", after(),
                                 format_duration(longest_unreadiness)),
                     *std::ranges::find_if(watched, fails_checks)};
}

}  // namespace drover
