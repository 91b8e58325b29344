#include "reconcile/job/queueing.hpp"

#include <algorithm>

#include "plan/quota.hpp"
#include "reconcile/pending.hpp"

namespace drover {

void place_runs(Planning& planning) {
  place_pending(planning);
  const Job& job = *planning.state.job_of(*planning.owner);
  if (!planning.plan.placements.empty() && job.status.booking) planning.plan.job.emplace(job.status).booking.reset();
}

void note_place_in_queue(Planning& planning) {
  const JobStatus& status = planning.state.job_of(*planning.owner)->status;
  const bool wants_more = status.phase == JobPhase::running && !planning.group.pending.empty();
  if (wants_more != status.wants_more) {
    planning.plan.job.emplace(status).wants_more = wants_more;
    return;
  }
  const bool lacks_room = std::ranges::any_of(planning.plan.blocked_reasons, is_lack_of_room);
  std::optional<Booking> booking = lacks_room ? planning.scheduler()->book(planning.now) : std::nullopt;
  if (!same(booking, status.booking)) planning.plan.job.emplace(status).booking = std::move(booking);
}

}  // namespace drover
