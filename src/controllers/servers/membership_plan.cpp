#include "controllers/servers/membership_plan.hpp"

namespace drover {

std::optional<MembershipStep> next_membership_step(const std::vector<MemberView>& members, bool may_grow) {
  using enum MembershipStep::Action;
  const auto first = [&](const auto& holds) -> const MemberView* {
    const auto found = std::ranges::find_if(members, holds);
    return found == members.end() ? nullptr : &*found;
  };
  if (const MemberView* defunct =
          first([](const MemberView& one) { return one.is_defunct && one.role != StoreRole::spare; }))
    return MembershipStep{remove, defunct->name};

  const MemberView* learner = first([](const MemberView& one) { return one.role == StoreRole::learner; });
  const MemberView* spare = first([](const MemberView& one) { return one.role == StoreRole::spare && one.is_heard; });
  if (learner != nullptr && (learner->is_lost || learner->is_stuck) && spare != nullptr)
    return MembershipStep{remove, learner->name};

  if (std::ranges::count(members, StoreRole::voter, &MemberView::role) % 2 == 1) {
    if (learner == nullptr)
      return spare == nullptr ? std::nullopt : std::optional(MembershipStep{add_learner, spare->name});
    const bool are_voters_well =
        first([](const MemberView& one) { return one.role == StoreRole::voter && !one.is_heard; }) == nullptr;
    const bool grows = may_grow && are_voters_well && learner->is_heard && spare != nullptr;
    return grows ? std::optional(MembershipStep{promote, learner->name}) : std::nullopt;
  }

  if (may_grow && learner != nullptr && !learner->is_lost) return MembershipStep{promote, learner->name};
  if (may_grow && spare != nullptr && learner == nullptr) return MembershipStep{add_learner, spare->name};
  // After a change of leader it takes a while to know who is there.
  if (first([](const MemberView& one) { return !one.is_heard && !one.is_lost; }) != nullptr) return std::nullopt;
  // A voter becomes a learner by leaving and coming back.
  const MemberView* surplus = first([](const MemberView& one) { return one.role == StoreRole::voter && one.is_lost; });
  if (surplus == nullptr)
    surplus = first([](const MemberView& one) { return one.role == StoreRole::voter && !one.is_leader; });
  return surplus == nullptr ? std::nullopt : std::optional(MembershipStep{remove, surplus->name});
}

}  // namespace drover
