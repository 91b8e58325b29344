#include "scheduler/placer.hpp"

#include <queue>

#include "model/config.hpp"
#include "plan/quota.hpp"
#include "scheduler/filter_summary.hpp"
#include "state/inputs.hpp"
#include "state/tenancy.hpp"

namespace drover {
namespace {

std::optional<BlockedReason> missing_input(const State& state, const RevisionView& revision) {
  for (const Input& input : revision.needs.inputs) {
    if (input.optional) continue;
    const std::optional<NameMap<Bytes>> values = values_for(state, *revision.revision, input);
    if (const auto lack = lack_in(values ? &*values : nullptr, input)) return BlockedReason{"MissingInput", *lack};
  }
  return std::nullopt;
}

using BestFirst = std::priority_queue<Ranked, std::vector<Ranked>, std::greater<>>;

}  // namespace

Placer::Placer(const State& state, const ReplicaGroup& group, const Workload* workload,
               const std::vector<NodeFailure>& failures)
    : state_(state),
      group_(group),
      workload_(workload),
      fit_(state, group, workload),
      ranking_(state, group, fit_, failures),
      ties_(state, workload),
      seizer_(state, group, fit_) {}

bool Placer::is_in_share(const NodeView& node, const Ask& ask) const {
  if (!candidates_.empty() && !candidates_.contains(&node)) return false;
  if (per() != Per::group) return per() == Per::cluster || node.name == ask.share;
  const std::string* group = fit_.placement().group_of(*node.node);
  return group != nullptr && *group == ask.share;
}

std::optional<FilterFailure> Placer::judge_copies(const NodeView& node) const {
  const std::string* volume = lookup(stale_copies_, node.name);
  if (volume == nullptr) return std::nullopt;
  const bool is_passed = std::ranges::count(fit_.needs().engine_volumes, *volume) > 0 &&
                         std::ranges::count(fit_.needs().volumes, *volume) == 0;
  return FilterFailure{is_passed ? FilterFailure::Rule::stale_engine_volume : FilterFailure::Rule::stale_volume,
                       *volume};
}

std::optional<FilterFailure> Placer::judge(const NodeView& node, const Ask& ask) const {
  if (const std::optional<FilterFailure> filter_failure = judge_copies(node)) return filter_failure;
  return ask.after_its_exit ? fit_.judge(node, {ask.succeeds}) : fit_.judge(node, {}, ask.succeeds);
}

void Placer::book(const RevisionView& revision, const NodeView& node) {
  fit_.book(node);
  ranking_.note_arrival(node);
  ties_.note_placed(revision, node.name);
}

void Placer::take_best(const Ask& ask, std::int64_t count, const std::vector<Ranked>& candidates, Strings& nodes) {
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
    if (fits(*node, ask)) {
      book(ask.revision, *node);
      nodes.push_back(node->name);
      domain.push(within_domain({ranking_.of(*node), node}));
    }
    nominate(domain);
  }
}

const NodeView* Placer::any_fitting(const Ask& ask) const {
  const NodeView* own = state_.node(ask.succeeds->spec.node);
  if (own != nullptr && fits(*own, ask)) return own;
  const auto& all = state_.nodes_by_load();
  const auto found = std::ranges::find_if(all, [&](const NodeView* node) { return fits(*node, ask); });
  return found == all.end() ? nullptr : *found;
}

void Placer::spread(const Ask& ask, std::int64_t count, Strings& nodes) {
  if (ask.after_its_exit) {
    const NodeView* node = std::ssize(nodes) < count ? any_fitting(ask) : nullptr;
    if (node != nullptr) nodes.push_back(node->name);
    return;
  }
  // The nodes come least loaded first, so one that it likes and that has none of the group cannot be beaten: a small
  // workload is placed without a look at the rest of a large cluster.
  const bool is_plain = ranking_.is_plain();
  std::vector<Ranked> candidates;
  for (const NodeView* node : state_.nodes_by_load()) {
    if (std::ssize(nodes) == count) return;
    if (!fits(*node, ask)) continue;
    Rank& rank = candidates.emplace_back(Ranked{ranking_.of(*node), node}).rank;
    if (!is_plain || rank.failed || rank.unmet_preferences > 0 || rank.first_load > 0) continue;
    book(ask.revision, *node);
    nodes.push_back(node->name);
    rank = ranking_.of(*node);
  }
  take_best(ask, count, candidates, nodes);
}

std::optional<std::int64_t> Placer::claim_of(const Ask& ask) const {
  // The rollout replaces an outdated one as soon as it is started, so its victims would be stopped for nothing.
  if (ask.idle != nullptr && workload_ != nullptr && !workload_->spec.is_manual() &&
      ask.idle->spec.revision != state_.revision_for(*workload_, ask.share))
    return std::nullopt;
  const std::int64_t priority = state_.priority_of(ask.revision.revision->meta.ns, terms_of(ask));
  return ask.seizes_at && priority < state_.worst_priority_in_use() ? std::optional(priority) : std::nullopt;
}

void Placer::seize(const Ask& ask, std::int64_t count, const std::string& only, Outcome& outcome) {
  const std::optional<std::int64_t> priority = claim_of(ask);
  if (!priority || !ask.seizes_at || std::ssize(outcome.nodes) >= count) return;
  using Price = std::tuple<bool, std::int64_t, std::size_t, Rank, std::string_view>;
  const auto price_of = [&](const NodeView& node, const Seizer::Offer& offer) {
    return Price{ranking_.has_failed_on(node.name), -offer.dearest, offer.victims.size(), ranking_.of(node), node.name};
  };
  std::map<Price, const NodeView*> cheapest_first;
  const auto consult = [&](const NodeView& node) {
    const auto offer = is_in_share(node, ask) && !judge_copies(node) ? seizer_.offer_on(node, *priority, *ask.seizes_at)
                                                                     : std::nullopt;
    if (offer) cheapest_first.emplace(price_of(node, *offer), &node);
  };
  if (!only.empty()) consult(*state_.node(only));
  if (only.empty()) {
    for (const NodeView* node : state_.nodes_by_load()) consult(*node);
  }

  while (std::ssize(outcome.nodes) < count && !cheapest_first.empty()) {
    const auto best = cheapest_first.extract(cheapest_first.begin());
    const NodeView& node = *best.mapped();
    // What was taken elsewhere may have brought a workload here down to its floor.
    const std::optional<Seizer::Offer> offer = seizer_.offer_on(node, *priority, *ask.seizes_at);
    if (offer && price_of(node, *offer) <= best.key()) {
      outcome.awaited[outcome.nodes.size()] = seizer_.accept(node, *offer);
      book(ask.revision, node);
      outcome.nodes.push_back(node.name);
    }
    consult(node);
  }
}

BlockedReason Placer::explain(const Ask& ask, const VolumeAffinity& tie) const {
  FilterSummary refusal(fit_);
  const std::optional<std::int64_t> priority = claim_of(ask);
  bool room_is_coming = false;
  const auto look_at = [&](const NodeView& node) {
    const std::optional<FilterFailure> filter_failure = judge(node, ask);
    if (!filter_failure || !is_in_share(node, ask)) return;
    refusal.add(node, (priority && !judge_copies(node) ? seizer_.floor_in_the_way(node, *priority) : std::nullopt)
                          .value_or(*filter_failure));
    room_is_coming =
        room_is_coming || (!node.stopping.empty() && !fit_.judge(node, {node.stopping.begin(), node.stopping.end()}));
  };
  if (const NodeView* only = state_.node(tie.node)) look_at(*only);
  if (tie.node.empty()) {
    for (const NodeView* node : state_.nodes_by_load()) look_at(*node);
  }
  const std::string own_node =
      per() == Per::node ? "its node" : fmt::format("{} node {}", ask.idle == nullptr ? "their" : "its", tie.node);
  const std::string subject =
      tie.volume.empty() ? own_node : fmt::format("the volume {} is on {}, which", quote(tie.volume), tie.node);
  BlockedReason blocked_reason = refusal.blocked_reason(tie.node.empty() ? "" : subject);
  blocked_reason.stalls = !room_is_coming;
  if (refusal.empty() && tie.node.empty())
    blocked_reason.message = per() == Per::group ? "there are no nodes" : "the cluster has no nodes";
  if (refusal.empty() && !tie.node.empty())
    blocked_reason.message =
        subject + (state_.node(tie.node) == nullptr ? " is not in the cluster" : " is not where this replica counts");
  if (per() == Per::group)
    blocked_reason.message = fmt::format("in the group {}, {}", ask.share, blocked_reason.message);
  if (!tie.volume.empty()) blocked_reason.remedies.push_back({Remedy::Action::move_data, tie.node});
  return blocked_reason;
}

Placer::Outcome Placer::place(const Ask& ask) {
  consider(ask);
  VolumeAffinity tie = ask.idle == nullptr ? ties_.of(ask.revision, ask.identity_slot, ask.leaving)
                                           : VolumeAffinity{ask.idle->spec.node};
  Outcome outcome{.refusal = tie.refusal ? tie.refusal : missing_input(state_, ask.revision)};
  if (outcome.refusal) return outcome;
  if (ask.idle != nullptr && workload_ != nullptr &&
      std::ssize(group_.all) >= workload_->spec.at_most.value_or(most_replicas))
    return {.refusal =
                BlockedReason{"AtMost", "atMost allows no more until those that are stopping have exited", false}};
  if (per() == Per::one_node && ask.share.empty())
    return {.refusal = place_together(ask.revision, workload_->spec.desired(ask.count)).refusal};
  Resources spent = fit_.booked_in_all();
  if (ask.after_its_exit) spent -= charge_for(state_.revision_of(*ask.succeeds), ask.succeeds->spec.memory_cap);
  const Headroom headroom = quota_headroom(state_, ask.revision, spent);
  const std::int64_t count = std::min(ask.count, headroom.replicas);
  if (tie.node.empty() && (per() == Per::node || per() == Per::one_node)) tie.node = ask.share;
  if (tie.node.empty()) {
    // The first replica decides where new volumes are, and the rest follow them.
    const std::int64_t free_to_choose = ties_.shares_data(ask.revision) ? std::min<std::int64_t>(count, 1) : count;
    if (!tie.roomy.empty()) {
      candidates_ = tie.roomy;
      spread(ask, free_to_choose, outcome.nodes);
    }
    candidates_ = tie.allowed;
    spread(ask, free_to_choose, outcome.nodes);
    seize(ask, free_to_choose, "", outcome);
    tie = ties_.of(ask.revision, ask.identity_slot, ask.leaving);
  }
  if (const NodeView* node = state_.node(tie.node)) {
    while (std::ssize(outcome.nodes) < count && fits(*node, ask)) {
      if (!ask.after_its_exit) book(ask.revision, *node);
      outcome.nodes.push_back(node->name);
    }
    seize(ask, count, tie.node, outcome);
  }
  if (std::ssize(outcome.nodes) < ask.count)
    outcome.refusal = std::ssize(outcome.nodes) == count ? headroom.limit : explain(ask, tie);
  return outcome;
}

Placer::Outcome Placer::place_together(const RevisionView& revision, std::int64_t count) {
  consider({revision});
  const VolumeAffinity tie = ties_.of(revision, {});
  FilterSummary refusal(fit_);
  BestFirst fitting;
  for (const NodeView* node : state_.nodes_by_load()) {
    if (!tie.node.empty() && tie.node != node->name) continue;
    if (!tie.allowed.empty() && !tie.allowed.contains(node)) continue;
    std::optional<FilterFailure> filter_failure = judge_copies(*node);
    if (!filter_failure) filter_failure = fit_.judge_all(*node, count);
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

Rank Placer::rank_in_place(const Ask& ask, const Replica& replica) {
  consider(ask);
  return ranking_.of(*state_.node(replica.spec.node), &replica);
}

const NodeView* Placer::best_node(const Ask& ask, const std::function<void(const NodeView&, Rank&)>& adjust) {
  consider(ask);
  if (quota_headroom(state_, ask.revision, fit_.booked_in_all()).replicas < 1 || missing_input(state_, ask.revision))
    return nullptr;
  std::optional<Ranked> best;
  for (const NodeView* node : state_.nodes_by_load()) {
    if (!fits(*node, ask)) continue;
    Ranked ranked{ranking_.of(*node), node};
    adjust(*node, ranked.rank);
    if (!best || *best > ranked) best = ranked;
  }
  return best ? best->node : nullptr;
}

}  // namespace drover
