#pragma once

#include "cluster/transaction.hpp"
#include "model/event.hpp"

namespace drover {

/// The same words about the same object raise the count of the earlier event.
void record_event(Transaction& transaction, const Object& subject, Severity severity, std::string_view reason,
                  std::string_view message);

/// Erases the events that are too old or too many. Returns when the next one will be too old.
std::optional<Time> trim_events(Transaction& transaction);

/// After a client has added an Event: if there are too many such, erases the oldest of the namespace that has most.
void trim_reported_events(Transaction& transaction, const Event& added);

}  // namespace drover
