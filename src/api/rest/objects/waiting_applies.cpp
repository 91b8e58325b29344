#include "api/rest/objects/waiting_applies.hpp"

namespace drover {
namespace {

/// An object of which the two applies say different things. Empty if there is none.
std::string first_disagreement(const WaitingApplies::Digests& one, const WaitingApplies::Digests& other) {
  if (one.size() > other.size()) return first_disagreement(other, one);
  for (const auto& [object, digest] : one) {
    const std::string* theirs = lookup(other, object);
    if (theirs != nullptr && *theirs != digest) return object;
  }
  return "";
}

}  // namespace

WaitingApplies::Ticket::Ticket(WaitingApplies& all, Digests digests)
    : all_(all), digests_(std::move(digests)), place_(all.tickets_.insert(all.tickets_.end(), this)) {}

WaitingApplies::Ticket::~Ticket() { all_.tickets_.erase(place_); }

Result<> WaitingApplies::Ticket::check_not_superseded() const {
  if (superseded_.empty()) return {};
  return fail(Code::conflict, "a later apply has changed {} while this one was waiting, so nothing was applied",
              superseded_);
}

void WaitingApplies::Ticket::supersede_earlier() {
  for (auto earlier = all_.tickets_.begin(); earlier != place_; ++earlier) {
    Ticket& ticket = **earlier;
    if (ticket.superseded_.empty()) ticket.superseded_ = first_disagreement(ticket.digests_, digests_);
  }
}

}  // namespace drover
