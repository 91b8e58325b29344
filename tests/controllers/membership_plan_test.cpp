#include "controllers/servers/membership_plan.hpp"

#include "support/expect.hpp"

namespace drover {
namespace {

using enum StoreRole;
using Step = std::optional<MembershipStep>;

Step step_to(MembershipStep::Action action, std::string name) { return MembershipStep{action, std::move(name)}; }

/// Takes steps until there is none, and gives how many members have each role.
std::tuple<std::int64_t, std::int64_t, std::int64_t> voters_learners_and_spares(std::vector<MemberView> members) {
  while (const Step step = next_membership_step(members, true)) {
    static constexpr std::array role_after{learner, voter, spare};
    std::ranges::find(members, step->name, &MemberView::name)->role =
        role_after.at(static_cast<std::size_t>(step->action));
  }
  const auto count = [&](StoreRole role) { return std::ranges::count(members, role, &MemberView::role); };
  return {count(voter), count(learner), count(spare)};
}

const MemberView leading_member{.name = "a", .role = voter, .is_leader = true};

}  // namespace

TEST(MembershipPlan, EndsWithAsManyVotersAsAnOddNumberAllows) {
  std::vector members{leading_member};
  for (std::int64_t servers = 2; servers <= most_servers; ++servers) {
    members.push_back({std::to_string(servers)});
    const std::int64_t learners = 1 - (servers % 2);
    EXPECT_EQ(voters_learners_and_spares(members), std::tuple(servers - learners, learners, 0)) << servers;
  }
}

TEST(MembershipPlan, AnEvenNumberShrinksByTheLostVoterAndNeverByTheLeader) {
  const MemberView lost{.name = "d", .role = voter, .is_heard = false, .is_lost = true};
  EXPECT_EQ(next_membership_step({leading_member, {"b", voter}}, true), step_to(MembershipStep::Action::remove, "b"));
  EXPECT_EQ(next_membership_step({leading_member, {"b", voter}, {"c", voter}, lost}, true),
            step_to(MembershipStep::Action::remove, "d"));
  const MemberView unheard{.name = "d", .role = voter, .is_heard = false};
  EXPECT_EQ(next_membership_step({leading_member, {"b", voter}, {"c", voter}, unheard}, true), Step());
}

TEST(MembershipPlan, GivesNoVoteWhileAVoterIsSilent) {
  const MemberView unheard{.name = "c", .role = voter, .is_heard = false};
  EXPECT_EQ(next_membership_step({leading_member, {"b", voter}, unheard, {"d", learner}, {"e", spare}}, true), Step());
}

TEST(MembershipPlan, ALearnerThatDoesNotServeGivesWayOnlyToAnother) {
  const MemberView stuck{.name = "b", .role = learner, .is_stuck = true};
  EXPECT_EQ(next_membership_step({leading_member, stuck}, true), Step());
  EXPECT_EQ(next_membership_step({leading_member, stuck, {"c", spare}}, true),
            step_to(MembershipStep::Action::remove, "b"));
}

}  // namespace drover
