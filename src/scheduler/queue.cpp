#include "scheduler/queue.hpp"

#include <algorithm>

#include "plan/quota.hpp"
#include "scheduler/filter.hpp"
#include "state/guarantees.hpp"
#include "state/indexes/volumes.hpp"
#include "state/tenancy.hpp"

namespace drover {
namespace {

/// The best priority among the workload's replicas that wait for room, which may have terms of their own.
std::int64_t best_waiting_priority(const State& state, const Workload& workload) {
  const ReplicaGroup& group = state.replicas_of(workload);
  std::int64_t best = workload.spec.is_manual() ? worst_priority : state.priority_of(workload);
  if (!workload.spec.is_manual() && group.in_batches == 0) return best;
  for (const ReplicaSet* some : {&group.pending, &group.idle}) {
    for (const Replica* replica : *some) {
      if (!replica->is_placed() || replica->spec.start) best = std::min(best, state.priority_of(*replica));
    }
  }
  return best;
}

/// `may_want_neighbour` is false for an owner that has no affinity.
bool could_help(ClusterEvent event, BlockedCause cause, bool may_want_neighbour) {
  switch (cause) {
    // Only a change of the owner or of its own replicas ends these, and that has it reconciled anyway.
    case BlockedCause::ended:
    case BlockedCause::suspended:
    case BlockedCause::paused:
    case BlockedCause::waiting:
    case BlockedCause::in_order:
    case BlockedCause::choosing:
      return false;
    case BlockedCause::missing_input:
    case BlockedCause::no_node:
      return event >= ClusterEvent::object_changed;
    default:
      return event != ClusterEvent::neighbour_arrived || may_want_neighbour;
  }
}

bool may_have_affinity(const State& state, const Workload* workload) {
  return workload == nullptr || workload->spec.is_manual() || !workload->spec.placement.affinity.empty() ||
         state.replicas_of(*workload).in_batches > 0;
}

/// True for a Job whose replicas all wait for room, and are tied to no node by data or by a reservation.
bool can_stand_in_line(const State& state, const Workload& workload, std::span<const BlockedReason> blocked_reasons) {
  const ReplicaGroup& group = state.replicas_of(workload);
  const Job* job = state.job_of(workload);
  return job != nullptr && !job->status.booking && !group.pending.empty() && group.pending.size() == group.all.size() &&
         group.by_revision.size() == 1 && state.index<VolumeIndex>().of_identities_of(workload).empty() &&
         blocked_reasons.size() == 1 && is_lack_of_room(blocked_reasons[0]);
}

bool is_at_least(const Resources& one, const Resources& other) {
  return one.cpu_millis >= other.cpu_millis && one.memory_bytes >= other.memory_bytes &&
         std::ranges::all_of(other.counted, [&](const auto& entry) { return one[entry.first] >= entry.second; });
}

}  // namespace

QueuePlace QueuePlace::of(const State& state, const std::string& ns, const std::string& name) {
  const auto* workload = state.get<Workload>(ns, name);
  if (workload == nullptr) return {.ns = ns, .name = name};
  const Job* job = state.job_of(*workload);
  return {best_waiting_priority(state, *workload), job == nullptr ? Time() : job->meta.created, ns, name};
}

bool SchedulingQueue::Size::covers(const Size& other) const {
  return time >= other.time && is_at_least(requests, other.requests) && is_at_least(charge, other.charge);
}

bool SchedulingQueue::Size::operator<(const Size& other) const {
  const auto amounts = [](const Size& size) {
    return std::tie(size.requests.cpu_millis, size.requests.memory_bytes, size.requests.counted,
                    size.charge.memory_bytes, size.time);
  };
  return amounts(*this) < amounts(other);
}

bool SchedulingQueue::Refusals::rule_out(const QueuePlace& place, const Size& size) const {
  return std::ranges::any_of(sizes,
                             [&](const auto& one) { return one.first <= place.priority && size.covers(one.second); });
}

void SchedulingQueue::Line::add(const Size& size, const QueuePlace& place) {
  std::set<QueuePlace>& alike = by_size[size];
  if (!alike.empty()) heads.erase(*alike.begin());
  alike.insert(place);
  heads.emplace(*alike.begin(), size);
}

void SchedulingQueue::Line::remove(const Size& size, const QueuePlace& place) {
  std::set<QueuePlace>& alike = by_size.at(size);
  heads.erase(place);
  alike.erase(place);
  if (alike.empty()) {
    by_size.erase(size);
  } else {
    heads.emplace(*alike.begin(), size);
  }
}

void SchedulingQueue::Line::offer_to_next(const Refusals* refusals, Woken& woken) {
  const auto may_fit = [&](const auto& head) {
    return refusals == nullptr || !refusals->rule_out(head.first, head.second);
  };
  const auto next = std::find_if(offered ? heads.upper_bound(*offered) : heads.begin(), heads.end(), may_fit);
  if (next == heads.end()) {
    offered.reset();
    checks_words = false;
  } else {
    offered = next->first;
    woken.push_back(next->first);
  }
}

void SchedulingQueue::file(const State& state, const Owner& owner, std::span<const BlockedReason> blocked_reasons) {
  const auto* workload = state.get<Workload>(owner.first, owner.second);
  Entry entry{QueuePlace::of(state, owner.first, owner.second)};
  if (workload != nullptr && can_stand_in_line(state, *workload, blocked_reasons)) {
    const ReplicaGroup& group = state.replicas_of(*workload);
    const RevisionView& revision = state.revision_of(**group.pending.begin());
    NodeFilter filter(state, group, workload);
    filter.consider(revision, workload->spec);
    const std::size_t together = workload->spec.all_or_nothing ? group.pending.size() : 1;
    const JobSpec& spec = state.job_of(*workload)->spec;
    entry.size = {revision.needs.resources, charge_for(revision, memory_cap_in(state, owner.first)),
                  spec.longest_run().value_or(Duration::max())};
    // A larger Job may have a guarantee behind it, where a smaller one asks for nothing that is guaranteed.
    const bool may_be_guaranteed = is_within_guarantee(state.limits_of(owner.first).guarantee, {}, entry.size.charge);
    std::string rules = fmt::format("{} {} {}", together, may_be_guaranteed, filter.fingerprint());
    entry.line = fmt::format("{} {}", rules, spec.user);
    entry.words = blocked_reasons[0].message;
    Line& line = lines_[entry.line];
    line.rules = std::move(rules);
    line.wants_neighbour = may_have_affinity(state, workload);
    line.add(entry.size, entry.place);
    entries_.emplace(owner, std::move(entry));
    return;
  }
  const bool wants_neighbour = may_have_affinity(state, workload);
  for (std::size_t event = 0; event < woken_by_.size(); ++event) {
    const auto is_helped = [&](const BlockedReason& reason) {
      return could_help(static_cast<ClusterEvent>(event), reason.cause, wants_neighbour);
    };
    if (std::ranges::none_of(blocked_reasons, is_helped)) continue;
    woken_by_.at(event).insert(owner);
    entries_.try_emplace(owner, entry);
  }
}

void SchedulingQueue::unfile(const Owner& owner, const Entry& entry) {
  for (std::set<Owner>& owners : woken_by_) owners.erase(owner);
  if (!entry.line.empty()) lines_.at(entry.line).remove(entry.size, entry.place);
}

SchedulingQueue::Woken SchedulingQueue::record(const State& state, const std::string& ns, const std::string& name,
                                               std::span<const BlockedReason> blocked_reasons) {
  const Owner owner(ns, name);
  const auto earlier = entries_.extract(owner);
  if (earlier) unfile(owner, earlier.mapped());
  if (!blocked_reasons.empty()) file(state, owner, blocked_reasons);
  if (!earlier || earlier.mapped().line.empty()) return {};

  const Entry& before = earlier.mapped();
  Line& line = lines_.at(before.line);
  Woken woken;
  if (line.heads.empty()) {
    lines_.erase(before.line);
  } else if (line.offered == before.place) {
    const Entry* after = lookup(entries_, owner);
    const bool is_refused = after != nullptr && after->line == before.line && after->place == before.place;
    if (is_refused) {
      Size refused = after->size;
      // Only a reservation lets a shorter Job in.
      if (blocked_reasons[0].cause != BlockedCause::reserved) refused.time = {};
      refusals_[line.rules].sizes.emplace_back(after->place.priority, std::move(refused));
    }
    if (is_refused && line.checks_words && after->words != before.words) {
      for (const auto& [size, alike] : line.by_size) woken.insert(woken.end(), alike.begin(), alike.end());
      line.checks_words = false;
    }
    line.offer_to_next(lookup(refusals_, line.rules), woken);
  }
  return woken;
}

std::optional<SchedulingQueue::Woken> SchedulingQueue::pass_over(const QueuePlace& place) {
  const Entry* entry = lookup(entries_, Owner(place.ns, place.name));
  Line* line = entry == nullptr ? nullptr : lookup(lines_, entry->line);
  if (line == nullptr || line->offered != place || line->checks_words) return std::nullopt;
  const Refusals* refusals = lookup(refusals_, line->rules);
  if (refusals == nullptr || !refusals->rule_out(place, entry->size)) return std::nullopt;
  Woken woken;
  line->offer_to_next(refusals, woken);
  return woken;
}

SchedulingQueue::Woken SchedulingQueue::wake(ClusterEvent event) {
  Woken woken;
  refusals_.clear();
  if (event == ClusterEvent::rules_changed) {
    for (const auto& [owner, entry] : entries_) woken.push_back(entry.place);
    return woken;
  }
  for (const Owner& owner : woken_by_.at(static_cast<std::size_t>(event))) woken.push_back(entries_.at(owner).place);
  for (auto& [key, line] : lines_) {
    if (event == ClusterEvent::neighbour_arrived && !line.wants_neighbour) continue;
    line.offered.reset();
    line.checks_words |= event == ClusterEvent::node_changed;
    line.offer_to_next(nullptr, woken);
  }
  return woken;
}

}  // namespace drover
