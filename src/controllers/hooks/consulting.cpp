#include "controllers/hooks/consulting.hpp"

#include <algorithm>

#include "plan/victim_choice.hpp"
#include "plan/victims.hpp"

namespace drover {

void Consultation::add(const Workload& workload, VictimOccasion occasion, std::span<const Replica* const> candidates,
                       std::int64_t count, Time now, Duration patience) {
  const HookStanding standing = standing_of_hook(workload, occasion, candidates, count, now);
  if (standing == HookStanding::settled) return;
  if (standing == HookStanding::unasked)
    questions.push_back({workload.meta.ns, workload.meta.name, question_about(occasion, candidates, count, now)});
  const Time deadline = (standing == HookStanding::open ? workload.status.choice_for(occasion)->asked : now) + patience;
  if (deadline > now) until = std::max(deadline, until.value_or(deadline));
}

void Consultation::ask(Transaction& transaction) const {
  for (const Question& question : questions) {
    if (const auto* workload = transaction.state().get<Workload>(question.ns, question.workload))
      transaction.edit(*workload, [&](Workload& next) { next.status.set_choice(question.choice); });
  }
}

bool has_hooked_victim(const State& state, std::span<const Summary::Seized> seizures) {
  return std::ranges::any_of(seizures, [&](const Summary::Seized& seized) {
    const auto* workload = state.get<Workload>(seized.ns, seized.workload);
    return workload != nullptr && !workload->spec.victims.hook.empty();
  });
}

Consultation consult_about(const State& state, const Workload& claimant, std::span<const Summary::Seized> seizures,
                           Time now) {
  std::map<std::pair<std::string_view, std::string_view>, std::int64_t> counts;
  for (const Summary::Seized& seized : seizures) ++counts[{seized.ns, seized.workload}];
  Consultation consultation;
  for (const auto& [key, count] : counts) {
    const auto* victim = state.get<Workload>(key.first, key.second);
    if (victim == nullptr || victim->spec.victims.hook.empty()) continue;
    std::vector<const Replica*> candidates = in_victim_order(state, *victim);
    std::erase_if(candidates, [&](const Replica* replica) {
      const NodeView* view = state.node(replica->spec.node);
      return view == nullptr || !view->node->takes_replicas() ||
             !claimant.spec.placement.admits(*view->node, claimant.meta.ns);
    });
    consultation.add(*victim, VictimOccasion::seize, candidates, count, now,
                     std::min(seize_patience, victim->spec.victims.timeout));
  }
  return consultation;
}

}  // namespace drover
