#include "scheduler/forecast.hpp"

#include <algorithm>
#include <unordered_map>

#include "scheduler/bookings.hpp"
#include "scheduler/timetable.hpp"
#include "state/fair_order.hpp"

namespace drover {
namespace {

std::size_t count_shown(const State& state, const ForecastPage& page) {
  const auto& index = state.index<JobQueueIndex>();
  if (!page.shows) return index.size();
  std::size_t total = std::ranges::count_if(
      index.holders(), [&](const auto& holder) { return page.shows(holder.first->meta.ns, holder.first->spec.user); });
  for (const auto& [ns, users] : index.by_namespace()) {
    for (const auto& [user, lanes] : users) {
      if (!page.shows(ns, user)) continue;
      for (const auto& [priority, lane] : lanes) total += lane.jobs.size();
    }
  }
  return total;
}

/// Says why Jobs wait, and until when. It is shown them in the order of the queue.
class Forecaster {
 public:
  Forecaster(const State& state, Time now) : state_(state), now_(now) {}

  /// For a Job that is not on the page, but may delay those that are.
  void pass(const QueueWalk::Step& step, std::size_t place) {
    if (place <= most_forecast) (void)judge(step, place);
  }

  QueuedJob judge(const QueueWalk::Step& step, std::size_t place) {
    const Job& job = *step.job;
    const std::unique_ptr<Prospects> prospects = Prospects::of(state_, job, now_);
    QueuedJob entry{&job, place};
    const std::optional<WaitReason> obstacle = prospects ? obstacle_of(step, *prospects) : std::nullopt;
    entry.reason = obstacle ? *obstacle : reason_by_order(step);
    entry.message = words_for(entry);
    if (!best_priority_ahead_ && (!obstacle || obstacle == WaitReason::reserved))
      best_priority_ahead_ = step.rank.priority;
    if (!prospects || place > most_forecast || obstacle == WaitReason::blocked || obstacle == WaitReason::no_node)
      return entry;
    if (!timetable_) timetable_.emplace(state_, now_);
    entry.start = timetable_->add(job, *prospects);
    // It need not wait for the end of what it can take back.
    if (step.rank.claim == Claim::guaranteed_reservation && job.status.booking &&
        job.status.booking->backfill_until > now_)
      entry.start = std::min(entry.start.value_or(Time::max()), job.status.booking->backfill_until);
    return entry;
  }

 private:
  std::optional<WaitReason> obstacle_of(const QueueWalk::Step& step, const Prospects& prospects) {
    if (step.shape == nullptr) return WaitReason::reserved;
    if (prospects.is_blocked()) return WaitReason::blocked;
    const auto [fits, is_new] = could_fit_.try_emplace(step.shape);
    if (is_new) fits->second = prospects.could_ever_fit();
    if (!fits->second) return WaitReason::no_node;
    const Headroom headroom = Bookings(state_, *step.job, now_).headroom(prospects.revision(), {});
    return headroom.replicas < prospects.needed() ? std::optional(WaitReason::quota) : std::nullopt;
  }

  WaitReason reason_by_order(const QueueWalk::Step& step) const {
    if (!best_priority_ahead_) return WaitReason::resources;
    return *best_priority_ahead_ < step.rank.priority ? WaitReason::priority : WaitReason::fair_share;
  }

  static std::string words_for(const QueuedJob& entry) {
    const JobStatus& status = entry.job->status;
    switch (entry.reason) {
      case WaitReason::reserved:
        return fmt::format("It is at the head of the queue, and room is reserved for it on {}.",
                           nodes_in_words(status.booking.value_or(Booking{}).nodes));
      case WaitReason::priority:
        return "Jobs with a better priority are ahead of it.";
      case WaitReason::fair_share:
        return "Other Jobs are ahead of it, by fair share or by age.";
      case WaitReason::quota:
        return fmt::format("The Quota of the namespace {} has no room for it now.", entry.job->meta.ns);
      case WaitReason::resources:
      case WaitReason::no_node:
      case WaitReason::blocked:
        break;
    }
    return status.message;
  }

  static std::string nodes_in_words(Strings nodes) {
    nodes.erase(std::ranges::unique(nodes).begin(), nodes.end());
    return join_some(nodes);
  }

  const State& state_;
  Time now_;
  std::optional<Timetable> timetable_;
  std::unordered_map<const JobQueueIndex::Shape*, bool> could_fit_;
  /// Of the first Job that waits for nothing but room on a node.
  std::optional<std::int64_t> best_priority_ahead_;
};

}  // namespace

Forecast forecast(const State& state, Time now, const ForecastPage& page) {
  Forecast result{.total = count_shown(state, page)};
  const std::size_t wanted = page.offset < result.total ? std::min(page.limit, result.total - page.offset) : 0;
  QueueWalk walk(state, now, QueueWalk::Scope::all);
  Forecaster forecaster(state, now);
  std::size_t shown = 0;
  for (std::size_t place = 1; result.jobs.size() < wanted; ++place) {
    const std::optional<QueueWalk::Step> step = walk.next();
    if (!step) break;
    if ((!page.shows || page.shows(step->job->meta.ns, step->job->spec.user)) && ++shown > page.offset) {
      result.jobs.push_back(forecaster.judge(*step, place));
    } else {
      forecaster.pass(*step, place);
    }
  }
  return result;
}

}  // namespace drover
