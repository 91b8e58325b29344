#pragma once

#include <vector>

#include "base/rate_limit.hpp"
#include "cluster/access/access.hpp"
#include "cluster/audit/entry.hpp"
#include "cluster/cluster.hpp"

namespace drover {

inline constexpr std::int64_t usual_audit_size = 16 << 20;
inline constexpr std::int64_t smallest_audit_size = 64 << 10;
/// All of it must fit into one reply.
inline constexpr std::int64_t largest_audit_size = 64 << 20;

/// Who made a request, in the words of an AuditEntry.
struct AuditActor {
  std::string user = "(unknown)";
  std::string token;

  /// Ask before the request is served, since that may revoke the caller's token.
  static AuditActor of(const State& state, const Caller& caller);
};

/// Writes the audit log. It is part of the cluster's state, so an entry becomes durable in the same group of commits as
/// the change that it tells of, and every server has it.
///
/// Each actor has one account for what was done and one for what was refused. When the log is full, the largest account
/// loses its oldest page, so whoever floods the log pushes out only their own entries.
class AuditLog {
 public:
  /// With a `capacity` of 0 bytes it records nothing.
  AuditLog(Cluster& cluster, std::int64_t capacity);

  void record(const AuditActor& actor, const std::vector<AuditAction>& actions, int status);
  /// `session` is the Token that a sign-in has made. `claimed_name` is who it was, if it was refused and that is known.
  void record_sign_in(const Result<Token>& session, std::string_view claimed_name = {});

 private:
  /// A refused request costs its sender nothing, so it must not always cost the store a write.
  struct Refusals {
    RateLimit limit{100, 1s};
    /// Those that were past the limit, and are yet to be reported as a number.
    std::int64_t unreported = 0;
    int last_status = 0;
  };

  void append(const AuditActor& actor, const std::vector<AuditAction>& actions, int status);
  Task<> report_refusals();

  Cluster& cluster_;
  std::int64_t capacity_;
  /// By user.
  NameMap<Refusals> refusals_;
  Signal has_refusals_;
  Scope tasks_;
};

}  // namespace drover
