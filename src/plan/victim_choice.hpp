#pragma once

#include <span>
#include <vector>

#include "model/replica.hpp"
#include "model/workload.hpp"

namespace drover {

// A workload's `victims.hook` is never waited for in a plan. A question is written into the workload's status, and a
// later plan finds the answer there.

/// How many replicas one question offers at most, but for a scale-down's.
inline constexpr std::size_t most_victim_candidates = 500;

/// How a question about `candidates` stands.
enum class HookStanding : std::uint8_t {
  /// There is no hook, no choice, or an answer to go by. The hook's recent failure is an answer too.
  settled,
  open,
  unasked
};

HookStanding standing_of_hook(const Workload& workload, VictimOccasion occasion,
                              std::span<const Replica* const> candidates, std::int64_t count, Time now);

VictimChoice question_about(VictimOccasion occasion, std::span<const Replica* const> candidates, std::int64_t count,
                            Time now);

bool is_chosen(const Workload& workload, VictimOccasion occasion, const Replica& replica);

/// Moves the replicas that the hook has chosen to the front, and gives how many those are.
std::int64_t put_chosen_first(const Workload& workload, VictimOccasion occasion, std::vector<const Replica*>& replicas);

/// Whether an answer is too old to say which replicas matter least now.
bool has_lapsed(const Workload& workload, const VictimChoice& choice, Time now);

}  // namespace drover
