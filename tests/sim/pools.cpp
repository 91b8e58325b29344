// Elastic workloads: what a run does with them, and what must hold of them.

#include "sim/scenario.hpp"
#include "support/workbench.hpp"

namespace drover::sim {
namespace {

/// Those of the workload's replicas that have room and stay.
std::int64_t count_standing(const State& state, const Workload& workload) {
  return std::ranges::count_if(state.replicas_of(workload).all, [](const Replica* one) {
    return one->is_placed() && !one->is_stopping() && !one->is_lost() && one->spec.replaces.empty();
  });
}

}  // namespace

std::string Scenario::random_pool() {
  const std::uint64_t least = world_.random.below(3);
  return fmt::format("elastic: true, atLeast: {}, atMost: {}, regrowAfter: {}", least, least + world_.random.below(9),
                     one_of({"5s", "1m"}));
}

void Scenario::expect_pools_to_share_and_give_way() {
  // Each node has eight CPUs, and so room for four of these.
  const std::int64_t room = 4 * std::ssize(world_.machines);
  const auto apply_with_two_cpus = [&](std::string_view name, const std::string& spec) {
    apply(workload_document(name, spec, "resources: {requests: {cpu: 2}}"));
  };
  const auto ready = [&](std::string_view name) {
    return world_.state()->get<Workload>("default", name)->status.ready;
  };
  const auto expect_even = [&](std::int64_t all, std::string_view what) {
    expect(ready("urgent") + ready("filler") == all && std::abs(ready("urgent") - 1 - ready("filler")) <= 1,
           fmt::format("{}: {} and {} of {}", what, ready("urgent"), ready("filler"), all));
  };

  apply_with_two_cpus("urgent", "elastic: true, atLeast: 1, atMost: 100, priority: 0");
  pass(1min);
  expect(ready("urgent") == room, "a pool leaves room free");
  apply_with_two_cpus("filler", "elastic: true, atMost: 100, priority: 9");
  pass(3min);
  expect_even(room, "two pools share unevenly");

  apply_with_two_cpus("plain", "replicas: 3, priority: 20");
  pass(4min);
  expect(ready("plain") == 3, "a pool holds spare room against other work");
  expect_even(room - 3, "two pools give back unevenly");
  const std::int64_t given_back = tally(seen(), "spare replicas given back");
  pass(10min);
  expect(tally(seen(), "spare replicas given back") == given_back, "pools flap");

  remove(Workload::info(), "default", "plain");
  pass(2min);
  expect_even(room, "two pools regrow unevenly");
  for (const char* name : {"urgent", "filler"}) remove(Workload::info(), "default", name);
  pass(1min);
}

bool Invariants::check_giving_back(const State& state, const Replica& victim, const Replica& claimant) {
  const Workload* giver = state.owner_of(victim);
  const bool is_spare =
      giver != nullptr && giver->spec.is_elastic && count_standing(state, *giver) >= giver->spec.at_least.value_or(0);
  if (is_spare) ++seen_["spare replicas given back"];
  if (const Workload* taker = state.owner_of(claimant); !is_spare && taker != nullptr && taker->spec.is_elastic)
    require(count_standing(state, *taker) <= taker->spec.at_least.value_or(0), "a pool never seizes to grow",
            taker->meta.name);
  return is_spare;
}

}  // namespace drover::sim
