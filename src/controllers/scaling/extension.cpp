#include "controllers/scaling/extension.hpp"

#include <algorithm>

#include "cluster/events.hpp"

namespace drover {
namespace {

void move_clock(std::vector<SliceDeadline>& clocks, Time from, Time to) {
  std::map<Time, std::int64_t> counts{{to, 1}};
  for (const SliceDeadline& clock : clocks) counts[clock.ends] += clock.count;
  --counts[from];
  clocks.clear();
  for (const auto& [ends, count] : counts) {
    if (count > 0) clocks.push_back({ends, count});
  }
}

std::vector<const Replica*> replicas_meant_by(const State& state, const Object& subject) {
  if (const auto* replica = subject.as<Replica>()) return {replica};
  const auto* batch = subject.as<Batch>();
  std::vector<const Replica*> all =
      state
          .replicas_of(
              *state.get<Workload>(subject.meta.ns, batch == nullptr ? subject.meta.name : batch->spec.workload))
          .members();
  if (batch != nullptr)
    std::erase_if(all, [&](const Replica* replica) { return replica->batch() != batch->meta.name; });
  return all;
}

}  // namespace

Result<NameMap<Time>> extend_slices(Transaction& transaction, const Object& subject, std::optional<Duration> by) {
  const State& state = transaction.state();
  NameMap<Time> ends;
  for (const Replica* replica : replicas_meant_by(state, subject)) {
    const Workload* owner = state.owner_of(*replica);
    const Time from = replica->spec.slice_ends;
    if (from == Time() || owner == nullptr) continue;
    const Time to = ends[replica->meta.name] =
        by ? from + *by : std::max(from, transaction.now() + state.terms_of(*replica).time_slice);
    transaction.edit(*replica, [&](Replica& next) { next.spec.slice_ends = to; });
    if (owner->spec.is_manual()) continue;
    const auto move = [&](auto& object) { move_clock(object.status.clocks, from, to); };
    if (const Batch* batch = state.batch_of(*owner, replica->spec.share)) {
      transaction.edit(*batch, move);
    } else {
      transaction.edit(*owner, move);
    }
  }
  if (ends.empty()) return fail(Code::conflict, "{} has no time slice that is running", subject.title());
  record_event(transaction, subject, Severity::normal, "Extended",
               fmt::format("extended the time slice of {}", counted(std::ssize(ends), "replica")));
  return ends;
}

}  // namespace drover
