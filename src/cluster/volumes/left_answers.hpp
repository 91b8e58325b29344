#pragma once

#include "cluster/transaction.hpp"

namespace drover {

// An installed Stack's answers may have named its Volumes, and go with the Stack. So they are noted on its data, for
// the next install under the same name.

/// The start of those annotations' keys.
inline constexpr std::string_view answers_annotations = "drover.dev/answers.";

/// Notes the answers of a Stack that is being deleted on a Volume that it uses.
void leave_answers(Transaction& transaction, const Stack& stack, const Volume& volume);

struct LeftData {
  /// The names of the Volumes with data that the Stack used last.
  std::set<std::string> volumes;
  NameMap<std::string> answers;
};

/// What the latest Stack of this name and of this entry has left. `entry` is `catalog/name`, and any catalog will do.
LeftData data_left_by(const State& state, std::string_view ns, std::string_view stack, std::string_view entry);

}  // namespace drover
