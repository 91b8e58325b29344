#include "scheduler/prospects.hpp"

#include <algorithm>

#include "plan/pools.hpp"
#include "plan/quota.hpp"
#include "scheduler/volume_affinity.hpp"
#include "state/guarantees.hpp"
#include "state/indexes/job_queue.hpp"
#include "state/inputs.hpp"
#include "state/tenancy.hpp"

namespace drover {

std::optional<Time> end_of(const State& state, const Replica& replica, Time now) {
  if (replica.is_stopping()) return replica.spec.stop->latest_exit();
  const Workload* owner = replica.spec.run ? state.owner_of(replica) : nullptr;
  const Job* job = owner == nullptr ? nullptr : state.job_of(*owner);
  const std::optional<Duration> longest = job == nullptr ? std::nullopt : job->spec.longest_run();
  if (!longest) return std::nullopt;
  return (replica.spec.run->started == Time() ? now : replica.spec.run->started) + *longest;
}

std::unique_ptr<Prospects> Prospects::of(const State& state, const Job& job, Time now) {
  const auto* workload = state.get<Workload>(job.meta.ns, job.status.workload);
  if (workload == nullptr || state.replicas_of(*workload).pending.empty()) return nullptr;
  return std::make_unique<Prospects>(state, job, *workload, now);
}

Prospects::Prospects(const State& state, const Job& job, const Workload& workload, Time now)
    : state_(state),
      job_(job),
      now_(now),
      revision_(state.revision_of(**state.replicas_of(workload).pending.begin())),
      waiting_(std::ssize(state.replicas_of(workload).pending)),
      needed_(workload.spec.all_or_nothing ? waiting_ : 1),
      priority_(state.priority_of(workload)),
      filter_(state, state.replicas_of(workload), &workload) {
  filter_.consider(revision_, workload.spec);
  if (is_guaranteed(state, job)) loans_.emplace(state, job.meta.ns, priority_);
  is_blocked_ = std::ranges::any_of(revision_.needs.inputs, [&](const Input& input) {
    return !input.optional && lack_for(state, *revision_.revision, input).has_value();
  });
  find_volumes(workload, **state.replicas_of(workload).pending.begin());
}

void Prospects::find_volumes(const Workload& workload, const Replica& first) {
  const VolumeAffinities volumes(state_, &workload);
  // The ranks of a gang may each have data on a node of their own.
  const std::string_view identity_slot = needed_ == 1 ? std::string_view(first.spec.identity_slot) : "";
  VolumeAffinity affinity = volumes.of(revision_, identity_slot);
  const NodeView* home = state_.node(affinity.node);
  is_blocked_ = is_blocked_ || affinity.refusal.has_value() || (home == nullptr && !affinity.node.empty());
  allowed_ = home == nullptr ? std::move(affinity.allowed) : std::set{home};
  stale_copies_ = volumes.stale_copies(revision_, identity_slot);
}

Resources Prospects::charge() const {
  return multiple_of(charge_for(revision_, memory_cap_in(state_, job_.meta.ns)), needed_);
}

bool Prospects::may_use(const NodeView& node) const {
  return !is_blocked_ && (allowed_.empty() || allowed_.contains(&node)) && !stale_copies_.contains(node.name) &&
         !filter_.check_node(*node.node);
}

void Prospects::sort(std::vector<Departure>& departures) {
  std::ranges::stable_sort(departures, {}, [](const Departure& one) {
    return std::pair(one.at.value_or(Time::max()), one.replica->spec.run.or_default().started);
  });
}

std::vector<Prospects::Departure> Prospects::departures_from(const NodeView& node) const {
  const bool may_seize = priority_ < state_.worst_priority_in_use();
  const auto can_be_seized = [&](const Replica& replica) {
    if (!may_seize || state_.priority_of(replica) <= priority_) return false;
    const Workload* owner = state_.owner_of(replica);
    return owner == nullptr || state_.floor_of(*owner) == 0 || !floor_holds_against(state_, *owner, job_.meta.ns);
  };
  const NodeFilter::Gone spare = spare_on(state_, node);
  std::vector<Departure> departures;
  for (const Replica* replica : node.replicas) {
    if (replica->is_stopping()) {
      // A service's successor is due in its place.
      if (!replica->spec.stop->replace) departures.push_back({end_of(state_, *replica, now_), replica});
    } else if (can_be_seized(*replica) || std::ranges::count(spare, replica) > 0) {
      departures.push_back({Time(), replica});
    } else if (replica->spec.run) {
      departures.push_back({end_of(state_, *replica, now_), replica});
    }
  }
  sort(departures);
  if (!loans_) return departures;
  NodeFilter::Gone taken;
  for (Departure& departure : departures) {
    if (departure.replica->is_stopping() || !loans_->is_lent(*departure.replica, taken)) continue;
    taken.push_back(departure.replica);
    departure.at = std::min(departure.at.value_or(Time::max()), loans_->due(*departure.replica, now_));
  }
  sort(departures);
  return departures;
}

std::int64_t Prospects::capacity_of(const NodeView& node) const {
  if (!may_use(node)) return 0;
  NodeFilter::Gone gone;
  for (const Departure& departure : departures_from(node)) gone.push_back(departure.replica);
  if (needed_ == 1) return filter_.check(node, gone) ? 0 : 1;
  NodeFilter trial(filter_);
  std::int64_t count = 0;
  for (; count < needed_ && !trial.check(node, gone); ++count) trial.reserve(node);
  return count;
}

bool Prospects::could_ever_fit() const {
  std::int64_t count = 0;
  for (const NodeView* node : state_.nodes_by_load()) {
    count += capacity_of(*node);
    if (count >= needed_) return true;
  }
  return false;
}

template <class Fits>
bool Prospects::await(Opening& opening, std::vector<Departure>& departures, Fits fits) {
  NodeFilter::Gone& gone = opening.awaited;
  const std::ptrdiff_t earlier = std::ssize(gone);
  std::ptrdiff_t count = 0;
  while (!fits(gone)) {
    if (count == std::ssize(departures)) return false;
    gone.push_back(departures[count++].replica);
  }
  // The last was needed, but those before it may hold nothing that is wanted.
  for (std::ptrdiff_t at = count - 1; at >= 0; --at) {
    if (at < count - 1) {
      NodeFilter::Gone fewer = gone;
      fewer.erase(fewer.begin() + earlier + at);
      if (fits(fewer)) {
        gone = std::move(fewer);
        continue;
      }
    }
    opening.unlimited += departures[at].at ? 0 : 1;
    opening.at = std::max(opening.at, departures[at].at.value_or(Time()));
    departures.erase(departures.begin() + at);
  }
  return true;
}

std::vector<Opening> Prospects::openings_on(const NodeView& node, std::int64_t most) const {
  std::vector<Opening> openings;
  if (!may_use(node)) return openings;
  std::vector<Departure> departures = departures_from(node);
  NodeFilter trial(filter_);
  Opening opening;
  const auto fits = [&](const NodeFilter::Gone& gone) { return !trial.check(node, gone); };
  while (std::ssize(openings) < most && await(opening, departures, fits)) {
    openings.push_back(opening);
    trial.reserve(node);
  }
  return openings;
}

std::optional<Opening> Prospects::opening_in_quota() const {
  Opening opening;
  if (quota_headroom(state_, revision_, {}).replicas >= needed_) return opening;
  std::vector<Departure> departures;
  for (const Job* job : state_.index<JobQueueIndex>().running_in(job_.meta.ns)) {
    const auto* workload = state_.get<Workload>(job->meta.ns, job->status.workload);
    if (workload == nullptr) continue;
    for (const Replica* replica : state_.replicas_of(*workload).all) {
      if (replica->is_placed()) departures.push_back({end_of(state_, *replica, now_), replica});
    }
  }
  sort(departures);
  Resources spent;
  const Resources own = charge();
  const Amounts& limits = state_.limits_of(job_.meta.ns).limits;
  for (const auto& [at, replica] : departures) {
    const Resources theirs = charge_for(state_.revision_of(*replica), replica->spec.memory_cap);
    const auto is_wanted = [&](const auto& limit) { return own[limit.first] > 0 && theirs[limit.first] > 0; };
    if (std::ranges::none_of(limits, is_wanted)) continue;
    spent -= theirs;
    opening.awaited.push_back(replica);
    opening.unlimited += at ? 0 : 1;
    opening.at = std::max(opening.at, at.value_or(Time()));
    if (quota_headroom(state_, revision_, spent).replicas >= needed_) return opening;
  }
  return std::nullopt;
}

}  // namespace drover
