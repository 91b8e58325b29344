#include "cluster/relations.hpp"

#include "cluster/access/authorship.hpp"
#include "cluster/access/footprint.hpp"
#include "cluster/kinds/strategy.hpp"

namespace drover {

Result<> check_against_others(const State& state, const Caller& caller, Admitted& admitted) {
  const Object& object = *admitted.object;
  const KindStrategy& strategy = strategy_of(object);
  const bool has_changed = admitted.outcome != Outcome::unchanged;
  if (has_changed || !strategy.traits().may_be_restated) TRY(check_reach(state, caller, object));
  if (has_changed) TRY(check_container_limits(state, caller, object));
  ValidationErrors faults(object.kind().name, Source::user);
  strategy.validate_relations(state, caller, object, faults);
  std::ranges::copy(faults.warnings(), std::back_inserter(admitted.warnings));
  return faults.result();
}

Result<> accept_change(Transaction& transaction, const Caller& caller, Admitted& admitted) {
  if (admitted.outcome != Outcome::unchanged)
    admitted.object = note_change_by(transaction, author_of(caller), *admitted.object);
  TRY(check_against_others(transaction.state(), caller, admitted));
  return check_footprint(transaction, caller, {&admitted, 1});
}

}  // namespace drover
