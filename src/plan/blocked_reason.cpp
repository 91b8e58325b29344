#include "plan/blocked_reason.hpp"

#include <algorithm>

namespace drover {

void Help::describe(Fields<Help>& fields) {
  fields.add("words", &Help::words);
  fields.add("commands", &Help::commands);
}

void BlockedReason::describe(Fields<BlockedReason>& fields) {
  fields.add("reason", &BlockedReason::cause);
  fields.add("message", &BlockedReason::message);
  fields.add("stalls", &BlockedReason::stalls).always();
  fields.add("help", &BlockedReason::help);
  fields.add("advice", &BlockedReason::advice);
}

BlockedCause cause_of_trouble(const ReplicaStatus& status) {
  constexpr auto names = names_of(BlockedCause());
  const auto* found = std::ranges::find(names, name_of(status.reason));
  return found == names.end() ? BlockedCause::replica_failed : static_cast<BlockedCause>(found - names.begin());
}

}  // namespace drover
