#pragma once

#include "cluster/transaction.hpp"

namespace drover {

/// The same words about the same object raise the count of the earlier event.
void record_event(Transaction& transaction, const Object& subject, Severity severity, std::string_view reason,
                  std::string_view message);

/// Erases the events that are too old or too many. Returns when the next one will be too old.
std::optional<Time> trim_events(Transaction& transaction);

}  // namespace drover
