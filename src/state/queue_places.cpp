#include "state/queue_places.hpp"

#include <utility>

#include "state/fair_order.hpp"

namespace drover {

std::optional<std::size_t> QueuePlaces::of(const State& state, const Job& job, Time now) {
  if (!is_in_queue(job)) return std::nullopt;
  const bool is_first_call = !std::exchange(has_been_asked_, true);
  if (places_.empty()) {
    QueueWalk walk(state, now, QueueWalk::Scope::all);
    std::size_t place = 1;
    for (auto step = walk.next(); step; step = walk.next(), ++place) {
      if (!is_first_call) places_.emplace(step->job->meta.uid, place);
      if (is_first_call && step->job->meta.uid == job.meta.uid) return place;
    }
  }
  const std::size_t* place = lookup(places_, job.meta.uid);
  return place == nullptr ? std::nullopt : std::optional(*place);
}

}  // namespace drover
