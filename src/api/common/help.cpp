#include "api/common/help.hpp"

#include "api/common/proposals.hpp"

namespace drover {
namespace {

bool is_accepted(Transaction& transaction, const Proposal::Trial& trial, const Caller& caller) {
  const std::size_t mark = transaction.mark();
  const bool accepted = trial(caller).has_value();
  transaction.roll_back_to(mark);
  return accepted;
}

/// Nothing if nobody could do it.
std::optional<Help> help_for(Transaction& transaction, const Caller& reader, const Workload& workload,
                             Proposal proposal) {
  Help referral{"ask an admin to " + proposal.words};
  if (proposal.trial) {
    if (is_accepted(transaction, proposal.trial, reader))
      return Help{std::move(proposal.words), std::move(proposal.commands)};
    if (reader.role != Role::admin && is_accepted(transaction, proposal.trial, Caller())) return referral;
  }
  if (proposal.by_hand == Proposal::ByHand::nobody) return std::nullopt;
  const bool is_theirs =
      proposal.by_hand == Proposal::ByHand::author
          ? authorize(reader, Verb::write, Workload::info(), workload.meta.ns, workload.meta.name).has_value()
          : reader.role == Role::admin;
  return is_theirs ? Help{std::move(proposal.words)} : referral;
}

}  // namespace

void add_help(Transaction& transaction, const Caller& reader, const Workload& workload, std::int64_t missing,
              BlockedReason& blocked_reason) {
  // Nodes can differ in many ways, and each has its remedy.
  constexpr std::size_t most_remedies = 8;
  Strings words;
  for (const Remedy& remedy :
       std::span(blocked_reason.remedies).first(std::min(blocked_reason.remedies.size(), most_remedies))) {
    std::optional<Help> help = help_for(transaction, reader, workload, propose(transaction, workload, missing, remedy));
    if (!help || std::ranges::count(words, help->words) > 0) continue;
    words.push_back(help->words);
    blocked_reason.help.push_back(std::move(*help));
  }
  blocked_reason.advice = join(words, "; or ");
}

void add_help(Transaction& transaction, const Caller& reader, Summary& plan) {
  const auto* workload = transaction.state().get<Workload>(plan.ns, plan.name);
  if (workload == nullptr) return;
  for (BlockedReason& blocked_reason : plan.blocked_reasons)
    add_help(transaction, reader, *workload, plan.desired - plan.placed, blocked_reason);
}

}  // namespace drover
