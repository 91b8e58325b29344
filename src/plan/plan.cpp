#include "plan/plan.hpp"

namespace drover {

std::size_t Plan::actions() const {
  return adoptions.size() + releases.size() + starts.size() + placements.size() + stops.size() + advances.size() +
         rests.size() + arrivals.size() + retreats.size() + timekeeping.size() + timings.size() + removals.size() +
         takeovers.size() + write_offs.size() + switches.size() + verdicts.size() + completions.size() +
         std::ranges::count(std::array{rollout.has_value(), victims.has_value(), job.has_value(), rolls_back}, true);
}

void Plan::look_again_by(Time time) { look_again = std::min(look_again.value_or(time), time); }

}  // namespace drover
