#include "scheduler/rank.hpp"

namespace drover {
namespace {

/// The largest share, in thousandths, that is taken of anything the node has.
std::int64_t fullness(const NodeView& node, const Resources& booked) {
  std::int64_t most = 0;
  for (const auto& [name, amount] : node.node->status.allocatable) {
    const std::int64_t all = node.allocatable[name];
    if (all > 0)
      most = std::max(most, static_cast<std::int64_t>(1000.0 * static_cast<double>(node.used[name] + booked[name]) /
                                                      static_cast<double>(all)));
  }
  return most;
}

}  // namespace

Ranking::Ranking(const State& state, const ReplicaGroup& group, const NodeFilter& fit,
                 const std::vector<NodeFailure>& failures)
    : state_(state), group_(group), fit_(fit), failures_(failures) {
  if (fit.placement().spread.empty()) return;
  for (const auto& [node, count] : group.by_node) in_domain_[std::string(domain_of(*state.node(node)))] += count;
}

bool Ranking::is_plain() const { return !fit_.placement().pack && fit_.placement().spread.empty(); }

bool Ranking::has_failed_on(std::string_view node) const {
  return std::ranges::count(failures_, node, &NodeFailure::node) > 0;
}

std::string_view Ranking::domain_of(const NodeView& node) const {
  return fit_.placement().spread.empty() ? "" : node.node->attribute(fit_.placement().spread);
}

Rank Ranking::of(const NodeView& node, const Replica* without) const {
  const Resources& booked = fit_.booked_on(node);
  const std::int64_t change = booked.replicas - tally(departed_, node.name) - (without == nullptr ? 0 : 1);
  Rank rank{has_failed_on(node.name),
            fit_.unmet_preferences(node, without == nullptr ? NodeFilter::Gone() : NodeFilter::Gone{without})};
  if (!fit_.placement().spread.empty())
    rank.in_domain = tally(in_domain_, domain_of(node)) - (without == nullptr ? 0 : 1);
  if (fit_.placement().pack) {
    rank.first_load = -fullness(node, booked);
    rank.second_load = -(node.used.replicas + change);
  } else {
    rank.first_load = tally(group_.by_node, node.name) + change;
    rank.second_load = node.used.replicas + change;
  }
  return rank;
}

void Ranking::note_arrival(const NodeView& node) {
  if (!fit_.placement().spread.empty()) ++in_domain_[std::string(domain_of(node))];
}

void Ranking::note_departure(const Replica& replica) {
  ++departed_[replica.spec.node];
  if (!fit_.placement().spread.empty()) --in_domain_[std::string(domain_of(*state_.node(replica.spec.node)))];
}

}  // namespace drover
