#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/time.hpp"

namespace drover {

/// What a request did, or tried to do, to one object. It holds names only, so no secret value can get into the log.
struct AuditAction {
  std::string verb;
  std::string ns;
  /// As `workload/web`.
  std::string object;
};

struct AuditEntry {
  /// Orders the entries of all accounts. Those of one request are consecutive.
  std::int64_t sequence = 0;
  Time time;
  /// A user's name, `token/NAME`, `node/NAME`, `(socket)` or `(unknown)`.
  std::string user;
  /// The Token that the request came with, if any.
  std::string token;
  AuditAction action;
  /// The reply's HTTP status.
  std::int64_t status = 0;

  /// `ok`, `denied` or `failed`.
  std::string_view result() const;

  /// One line of an AuditPage. Long fields are cut, and control characters escaped.
  std::string line() const;
  static std::optional<AuditEntry> parse(std::string_view line);
};

inline bool is_denial(std::int64_t status) { return status == 401 || status == 403; }

}  // namespace drover
