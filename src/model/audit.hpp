#pragma once

#include <cstdint>
#include <string>

#include "model/object.hpp"

namespace drover {

/// A run of the audit log's entries, oldest first, that count against one account. Entries are stored as lines of text,
/// since an object for each would take five times the room. `cluster/audit/` reads and writes them.
struct AuditPage : Resource<AuditPage> {
  std::string account;
  /// The sequence number and the time of the newest entry.
  std::int64_t last_sequence = 0;
  Time last_time;
  std::string lines;

  static const Kind& info();
  static void describe(Fields<AuditPage>& fields);
};

}  // namespace drover
