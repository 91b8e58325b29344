#include "plan/plan.hpp"

namespace drover {

std::size_t Plan::actions() const {
  return adoptions.size() + releases.size() + starts.size() + placements.size() + stops.size() + advances.size() +
         finished_stops.size() + freed_reservations.size() + cancelled_reservations.size() + slice_clocks.size() +
         slice_ends.size() + removals.size() + takeovers.size() + abandoned_stops.size() + switches.size() +
         outcomes.size() + completions.size() +
         std::ranges::count(std::array{rollout.has_value(), victims.has_value(), job.has_value(), rolls_back}, true);
}

void Plan::look_again_by(Time time) { look_again = std::min(look_again.value_or(time), time); }

}  // namespace drover
