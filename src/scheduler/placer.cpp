#include "scheduler/placer.hpp"

#include <queue>

#include "model/config.hpp"
#include "plan/pools.hpp"
#include "plan/quota.hpp"
#include "scheduler/filter_summary.hpp"
#include "scheduler/head_of_queue.hpp"
#include "state/guarantees.hpp"
#include "state/indexes/job_queue.hpp"
#include "state/inputs.hpp"
#include "state/tenancy.hpp"

namespace drover {
namespace {

std::optional<BlockedReason> missing_input(const State& state, const RevisionView& revision) {
  for (const Input& input : revision.needs.inputs) {
    if (input.optional) continue;
    if (const auto lack = lack_for(state, *revision.revision, input))
      return BlockedReason{BlockedCause::missing_input, *lack};
  }
  return std::nullopt;
}

/// In one turn, a Job with rivals gets one more replica for every so many that it has placed.
constexpr std::int64_t replicas_per_extra_start = 16;

using BestFirst = std::priority_queue<Ranked, std::vector<Ranked>, std::greater<>>;

}  // namespace

Placer::Placer(const State& state, const ReplicaGroup& group, const Workload* workload,
               const std::vector<NodeFailure>& failures)
    : state_(state),
      group_(group),
      workload_(workload),
      filter_(state, group, workload),
      ranking_(state, group, filter_, failures),
      volume_affinities_(state, workload),
      seizer_(state, group, filter_) {}

std::unique_ptr<Scheduler> Placer::make(const State& state, const ReplicaGroup& group, const Workload* workload,
                                        const std::vector<NodeFailure>& failures) {
  return std::make_unique<Placer>(state, group, workload, failures);
}

bool Placer::is_in_share(const NodeView& node, const PlacementRequest& request) const {
  if (!candidates_.empty() && !candidates_.contains(&node)) return false;
  if (per() != Per::group) return per() == Per::cluster || node.name == request.share;
  const std::string* group = filter_.placement().group_of(*node.node);
  return group != nullptr && *group == request.share;
}

std::optional<FilterFailure> Placer::check_copies(const NodeView& node) const {
  const std::string* volume = lookup(stale_copies_, node.name);
  if (volume == nullptr) return std::nullopt;
  const bool is_passed = std::ranges::count(filter_.needs().engine_volumes, *volume) > 0 &&
                         std::ranges::count(filter_.needs().volumes, *volume) == 0;
  return FilterFailure{is_passed ? FilterFailure::Rule::stale_engine_volume : FilterFailure::Rule::stale_volume,
                       *volume};
}

std::optional<FilterFailure> Placer::check(const NodeView& node, const PlacementRequest& request) const {
  if (const std::optional<FilterFailure> filter_failure = check_copies(node)) return filter_failure;
  if (request.after_its_exit) {
    // The successor will wait for room as any replica does, and so be given the room of spare ones.
    NodeFilter::Gone gone = request.takes_spare_at ? spare_on(state_, node) : NodeFilter::Gone();
    gone.push_back(request.succeeds);
    return filter_.check(node, gone);
  }
  const std::optional<FilterFailure> filter_failure = filter_.check(node, {}, request.succeeds);
  return !filter_failure && is_reserved(node) ? FilterFailure{FilterFailure::Rule::reserved} : filter_failure;
}

void Placer::reserve(const RevisionView& revision, const NodeView& node) {
  filter_.reserve(node);
  ranking_.note_arrival(node);
  volume_affinities_.note_placed(revision, node.name);
}

void Placer::take_best(const PlacementRequest& request, std::int64_t count, const std::vector<Ranked>& candidates,
                       Strings& nodes) {
  // A replica changes the rank of every node in its domain alike, so each domain keeps its own order.
  const auto within_domain = [](Ranked ranked) {
    ranked.rank.in_domain = 0;
    return ranked;
  };
  std::map<std::string_view, BestFirst> domains;
  for (const Ranked& one : candidates) domains[ranking_.domain_of(*one.node)].push(within_domain(one));
  BestFirst leaders;
  const auto nominate = [&](const BestFirst& domain) {
    if (!domain.empty()) leaders.push({ranking_.of(*domain.top().node), domain.top().node});
  };
  for (const auto& [name, domain] : domains) nominate(domain);
  while (std::ssize(nodes) < count && !leaders.empty()) {
    const NodeView* node = leaders.top().node;
    BestFirst& domain = domains[ranking_.domain_of(*node)];
    leaders.pop();
    domain.pop();
    if (fits(*node, request)) {
      reserve(request.revision, *node);
      nodes.push_back(node->name);
      domain.push(within_domain({ranking_.of(*node), node}));
    }
    nominate(domain);
  }
}

const NodeView* Placer::any_fitting(const PlacementRequest& request) const {
  const NodeView* own = state_.node(request.succeeds->spec.node);
  if (own != nullptr && fits(*own, request)) return own;
  const auto& all = state_.nodes_by_load();
  const auto found = std::ranges::find_if(all, [&](const NodeView* node) { return fits(*node, request); });
  return found == all.end() ? nullptr : *found;
}

void Placer::spread(const PlacementRequest& request, std::int64_t count, Strings& nodes) {
  if (request.after_its_exit) {
    const NodeView* node = std::ssize(nodes) < count ? any_fitting(request) : nullptr;
    if (node != nullptr) nodes.push_back(node->name);
    return;
  }
  // The nodes come least loaded first, so one that meets all preferences and has the fewest of the group cannot be
  // beaten: a few replicas are placed without a look at the rest of a large cluster.
  const bool is_plain = ranking_.is_plain();
  const std::int64_t fewest = ranking_.fewest_on_a_node();
  std::vector<Ranked> candidates;
  for (const NodeView* node : state_.nodes_by_load()) {
    if (std::ssize(nodes) == count) return;
    if (!fits(*node, request)) continue;
    Rank& rank = candidates.emplace_back(Ranked{ranking_.of(*node), node}).rank;
    if (!is_plain || rank.failed || rank.unmet_preferences > 0 || rank.first_load > fewest) continue;
    reserve(request.revision, *node);
    nodes.push_back(node->name);
    rank = ranking_.of(*node);
  }
  take_best(request, count, candidates, nodes);
}

std::optional<std::int64_t> Placer::seizing_priority(const PlacementRequest& request) const {
  // The rollout replaces an outdated one as soon as it is started, so its victims would be stopped for nothing.
  if (request.idle != nullptr && workload_ != nullptr && !workload_->spec.is_manual() &&
      request.idle->spec.revision != state_.revision_for(*workload_, request.share))
    return std::nullopt;
  const std::int64_t priority = state_.priority_of(request.revision.revision->meta.ns, terms_of(request));
  const bool has_lessers = loans_ || priority < state_.worst_priority_in_use();
  if (request.seizes_at && has_lessers) return priority;
  // At the worst priority, only spare replicas give way.
  const bool takes_spare =
      (request.seizes_at || request.takes_spare_at) && !request.after_its_exit && has_pools(state_);
  return takes_spare ? std::optional(worst_priority) : std::nullopt;
}

void Placer::seize(const PlacementRequest& request, std::int64_t count, const std::string& only,
                   PlacementResult& outcome) {
  const std::optional<std::int64_t> priority = seizing_priority(request);
  if (!priority || std::ssize(outcome.nodes) >= count) return;
  const Time now = request.seizes_at.value_or(request.takes_spare_at.value_or(Time()));
  seizer_.limit_pools(request.most_from_pool);
  using Price = std::tuple<bool, std::int64_t, std::size_t, std::int64_t, Rank, std::string_view>;
  const auto price_of = [&](const NodeView& node, const Seizer::Offer& offer) {
    return Price{ranking_.has_failed_on(node.name),
                 -offer.dearest,
                 offer.victims.size(),
                 -offer.chosen,
                 ranking_.of(node),
                 node.name};
  };
  std::map<Price, const NodeView*> cheapest_first;
  const auto consult = [&](const NodeView& node) {
    const auto offer =
        is_in_share(node, request) && !check_copies(node) ? seizer_.offer_on(node, *priority, now) : std::nullopt;
    if (offer && !is_reserved(node)) cheapest_first.emplace(price_of(node, *offer), &node);
  };
  if (!only.empty()) consult(*state_.node(only));
  if (only.empty()) {
    for (const NodeView* node : state_.nodes_by_load()) consult(*node);
  }

  while (std::ssize(outcome.nodes) < count && !cheapest_first.empty()) {
    const auto best = cheapest_first.extract(cheapest_first.begin());
    const NodeView& node = *best.mapped();
    // What was taken elsewhere may have brought a workload here down to its floor.
    const std::optional<Seizer::Offer> offer = seizer_.offer_on(node, *priority, now);
    if (offer && price_of(node, *offer) <= best.key()) {
      outcome.awaited[outcome.nodes.size()] = seizer_.accept(node, *offer);
      reserve(request.revision, node);
      outcome.nodes.push_back(node.name);
    }
    consult(node);
  }
}

BlockedReason Placer::explain(const PlacementRequest& request, const VolumeAffinity& affinity) const {
  FilterSummary refusal(filter_);
  const std::optional<std::int64_t> priority = seizing_priority(request);
  bool room_is_coming = false;
  const auto look_at = [&](const NodeView& node) {
    const std::optional<FilterFailure> filter_failure = check(node, request);
    if (!filter_failure || !is_in_share(node, request)) return;
    refusal.add(node, (priority && !check_copies(node) ? seizer_.floor_in_the_way(node, *priority) : std::nullopt)
                          .value_or(*filter_failure));
    room_is_coming = room_is_coming ||
                     (!node.stopping.empty() && !filter_.check(node, {node.stopping.begin(), node.stopping.end()}));
  };
  if (const NodeView* only = state_.node(affinity.node)) look_at(*only);
  if (affinity.node.empty()) {
    for (const NodeView* node : state_.nodes_by_load()) look_at(*node);
  }
  const std::string own_node =
      per() == Per::node ? "its node"
                         : fmt::format("{} node {}", request.idle == nullptr ? "their" : "its", affinity.node);
  const std::string subject = affinity.volume.empty()
                                  ? own_node
                                  : fmt::format("the volume {} is on {}, which", quote(affinity.volume), affinity.node);
  BlockedReason blocked_reason = refusal.blocked_reason(affinity.node.empty() ? "" : subject);
  blocked_reason.stalls = !room_is_coming;
  if (refusal.empty() && affinity.node.empty())
    blocked_reason.message = per() == Per::group ? "there are no nodes" : "the cluster has no nodes";
  if (refusal.empty() && !affinity.node.empty())
    blocked_reason.message = subject + (state_.node(affinity.node) == nullptr ? " is not in the cluster"
                                                                              : " is not where this replica counts");
  if (per() == Per::group)
    blocked_reason.message = fmt::format("in the group {}, {}", request.share, blocked_reason.message);
  if (!affinity.volume.empty()) blocked_reason.remedies.push_back({Remedy::Action::move_data, affinity.node});
  return blocked_reason;
}

std::optional<Booking> Placer::book(Time now) const {
  const Job* job = workload_ == nullptr ? nullptr : state_.job_of(*workload_);
  return job == nullptr ? std::nullopt : booking_for(state_, *job, now);
}

std::int64_t Placer::enter_queue(const PlacementRequest& request) {
  constexpr std::int64_t no_bound = std::numeric_limits<std::int64_t>::max();
  const Job* job = workload_ == nullptr ? nullptr : state_.job_of(*workload_);
  if (job == nullptr || !request.queued_at) return no_bound;
  if (!bookings_) {
    bookings_.emplace(state_, *job, *request.queued_at);
    if (is_guaranteed(state_, *job))
      seizer_.reclaim(loans_.emplace(state_, job->meta.ns, state_.priority_of(*workload_)), *request.queued_at);
  }
  if (workload_->spec.all_or_nothing) return no_bound;
  // A claim is to the room for one replica. The next one is judged anew.
  if (loans_ || job->status.booking) return 1;
  if (!state_.index<JobQueueIndex>().has_rivals(*job)) return no_bound;
  return 1 + ((group_.active() - std::ssize(group_.pending)) / replicas_per_extra_start);
}

void Placer::find_nodes(const PlacementRequest& request, std::int64_t count, VolumeAffinity& affinity,
                        PlacementResult& outcome) {
  if (affinity.node.empty() && (per() == Per::node || per() == Per::one_node)) affinity.node = request.share;
  if (affinity.node.empty()) {
    // The first replica decides where new volumes are, and the rest follow them.
    const std::int64_t free_to_choose =
        volume_affinities_.shares_data(request.revision) ? std::min<std::int64_t>(count, 1) : count;
    if (!affinity.roomy.empty()) {
      candidates_ = affinity.roomy;
      spread(request, free_to_choose, outcome.nodes);
    }
    candidates_ = affinity.allowed;
    spread(request, free_to_choose, outcome.nodes);
    seize(request, free_to_choose, "", outcome);
    affinity = volume_affinities_.of(request.revision, request.identity_slot, request.leaving);
  }
  if (const NodeView* node = state_.node(affinity.node)) {
    while (std::ssize(outcome.nodes) < count && fits(*node, request)) {
      if (!request.after_its_exit) reserve(request.revision, *node);
      outcome.nodes.push_back(node->name);
    }
    seize(request, count, affinity.node, outcome);
  }
}

PlacementResult Placer::place(const PlacementRequest& request) {
  consider(request);
  VolumeAffinity affinity = request.idle == nullptr
                                ? volume_affinities_.of(request.revision, request.identity_slot, request.leaving)
                                : volume_affinities_.of_idle(*request.idle);
  PlacementResult outcome{.refusal = affinity.refusal ? affinity.refusal : missing_input(state_, request.revision)};
  if (outcome.refusal) return outcome;
  if (request.idle != nullptr && workload_ != nullptr &&
      std::ssize(group_.all) >= workload_->spec.at_most.value_or(most_replicas))
    return {.refusal = BlockedReason{BlockedCause::at_most,
                                     "atMost allows no more until those that are stopping have exited", false}};
  if (per() == Per::one_node && request.share.empty())
    return {.refusal = place_together(request.revision, workload_->spec.desired(request.count)).refusal};
  Resources spent = filter_.reserved_in_all();
  if (request.after_its_exit)
    spent -= charge_for(state_.revision_of(*request.succeeds), request.succeeds->spec.memory_cap);
  const std::int64_t left_in_turn = enter_queue(request) - filter_.reserved_in_all().replicas;
  const Headroom headroom =
      bookings_ ? bookings_->headroom(request.revision, spent) : quota_headroom(state_, request.revision, spent);
  const std::int64_t count = std::min({request.count, headroom.replicas, left_in_turn});
  find_nodes(request, count, affinity, outcome);
  const std::int64_t placed = std::ssize(outcome.nodes);
  outcome.ends_turn = placed == left_in_turn && filter_.reserved_in_all().replicas < std::ssize(group_.pending);
  if (placed == request.count || outcome.ends_turn) return outcome;
  outcome.refusal = placed == count ? headroom.limit : explain(request, affinity);
  outcome.look_again = seizer_.next_due();
  return outcome;
}

PlacementResult Placer::place_together(const RevisionView& revision, std::int64_t count) {
  consider({revision});
  const VolumeAffinity affinity = volume_affinities_.of(revision, {});
  FilterSummary refusal(filter_);
  BestFirst fitting;
  for (const NodeView* node : state_.nodes_by_load()) {
    if (!affinity.node.empty() && affinity.node != node->name) continue;
    if (!affinity.allowed.empty() && !affinity.allowed.contains(node)) continue;
    std::optional<FilterFailure> filter_failure = check_copies(*node);
    if (!filter_failure) filter_failure = filter_.check_all(*node, count);
    if (filter_failure) {
      refusal.add(*node, *filter_failure);
      continue;
    }
    // Where they are already, or are moving to, beats everything else.
    const std::int64_t present = tally(group_.by_node, node->name);
    fitting.push({present > 0 ? Rank{.unmet_preferences = -present} : ranking_.of(*node), node});
  }
  if (!fitting.empty()) return {{fitting.top().node->name}};
  BlockedReason blocked_reason = refusal.blocked_reason();
  blocked_reason.message = fmt::format("no node fits all {}{}{}", count,
                                       refusal.empty() ? ""
                                       : count == 1    ? ": "
                                                       : ", since before the last ",
                                       blocked_reason.message);
  return {.refusal = std::move(blocked_reason)};
}

Rank Placer::rank_in_place(const PlacementRequest& request, const Replica& replica) {
  consider(request);
  return ranking_.of(*state_.node(replica.spec.node), &replica);
}

const NodeView* Placer::best_node(const PlacementRequest& request,
                                  const std::function<void(const NodeView&, Rank&)>& adjust) {
  consider(request);
  if (quota_headroom(state_, request.revision, filter_.reserved_in_all()).replicas < 1 ||
      missing_input(state_, request.revision))
    return nullptr;
  std::optional<Ranked> best;
  for (const NodeView* node : state_.nodes_by_load()) {
    if (!fits(*node, request)) continue;
    Ranked ranked{ranking_.of(*node), node};
    adjust(*node, ranked.rank);
    if (!best || *best > ranked) best = ranked;
  }
  return best ? best->node : nullptr;
}

}  // namespace drover
