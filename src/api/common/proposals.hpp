#pragma once

#include "cluster/access/access.hpp"
#include "cluster/transaction.hpp"
#include "plan/remedy.hpp"

namespace drover {

/// A Remedy as words and commands, before it is known who reads them.
struct Proposal {
  /// Who could do what the words say, where there are no commands or they would be refused.
  enum class ByHand : std::uint8_t { author, admin, nobody };
  /// Does in the transaction what the commands would do, or fails as they would.
  using Trial = std::function<Result<>(const Caller&)>;

  std::string words;
  ByHand by_hand = ByHand::author;
  Strings commands;
  Trial trial;
};

/// `missing` is how many of the workload's replicas have no node. The trial is good while the transaction is open.
Proposal propose(Transaction& transaction, const Workload& workload, std::int64_t missing, const Remedy& remedy);

}  // namespace drover
