#include "plan/victim_choice.hpp"

#include <algorithm>
#include <set>

namespace drover {

bool has_lapsed(const Workload& workload, const VictimChoice& choice, Time now) {
  constexpr Duration lifetime = 30s;
  return choice.is_settled && choice.asked + workload.spec.victims.timeout + lifetime < now;
}

bool is_chosen(const Workload& workload, VictimOccasion occasion, const Replica& replica) {
  const VictimChoice* choice = workload.status.choice_for(occasion);
  return choice != nullptr && std::ranges::count(choice->names, replica.meta.name) > 0;
}

std::int64_t put_chosen_first(const Workload& workload, VictimOccasion occasion,
                              std::vector<const Replica*>& replicas) {
  const VictimChoice* choice = workload.status.choice_for(occasion);
  if (choice == nullptr) return 0;
  const std::set<std::string_view> chosen(choice->names.begin(), choice->names.end());
  const auto rest = std::ranges::stable_partition(
      replicas, [&](const Replica* replica) { return chosen.contains(replica->meta.name); });
  return rest.begin() - replicas.begin();
}

HookStanding standing_of_hook(const Workload& workload, VictimOccasion occasion,
                              std::span<const Replica* const> candidates, std::int64_t count, Time now) {
  if (workload.spec.victims.hook.empty() || count >= std::ssize(candidates) ||
      count >= static_cast<std::int64_t>(most_victim_candidates))
    return HookStanding::settled;
  const VictimChoice* choice = workload.status.choice_for(occasion);
  if (choice == nullptr || has_lapsed(workload, *choice, now)) return HookStanding::unasked;
  if (!choice->is_settled) return HookStanding::open;
  const bool is_used_up = !choice->names.empty() && std::ranges::none_of(candidates, [&](const Replica* replica) {
    return is_chosen(workload, occasion, *replica);
  });
  return is_used_up ? HookStanding::unasked : HookStanding::settled;
}

VictimChoice question_about(VictimOccasion occasion, std::span<const Replica* const> candidates, std::int64_t count,
                            Time now) {
  VictimChoice question{.count = count, .asked = now, .occasion = occasion};
  for (const Replica* replica : candidates.first(std::min(candidates.size(), most_victim_candidates)))
    question.candidates.push_back(replica->meta.name);
  return question;
}

}  // namespace drover
