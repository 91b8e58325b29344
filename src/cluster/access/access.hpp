#pragma once

#include "model/privileges.hpp"
#include "model/token.hpp"
#include "state/state.hpp"

namespace drover {

/// Who asks. The default is whoever can open the server's own socket.
struct Caller {
  Role role = Role::admin;
  /// If set, the only namespace that the caller may see.
  std::string ns;
  /// The name and the uid of the caller's Token, if there is one.
  std::string token;
  std::string token_uid;
  /// The caller makes something for an admin's application, with a project's privileges and an admin's say over others.
  bool speaks_for_admin = false;

  /// Whether what the caller writes is to bind only its own namespace.
  bool is_project() const { return role != Role::admin && !speaks_for_admin; }
};

Result<Caller> authenticate(const State& state, std::string_view token, Time now);
/// For a client that has shown a certificate which was made for a Token.
Result<Caller> authenticate_by_token_uid(const State& state, std::string_view token_uid, Time now);

enum class Verb : std::uint8_t { read, write };

/// With no `ns`, the request is about all namespaces, and with no `name`, about all objects.
Result<> authorize(const Caller& caller, Verb verb, const Kind& kind, std::string_view ns, std::string_view name);
/// The error that says that the caller may not do `action`.
Failure forbid(const Caller& caller, std::string_view action);
Result<> require_admin(const Caller& caller, std::string_view action);

/// For an object as it is before a change or a deletion: some are an admin's, whatever namespace they are in.
Result<> check_may_change(const Caller& caller, const Object& current);
NamespaceHoldings holdings_of(const State& state, const std::string& ns);

/// Refuses a project token what would let it reach a host: writing such a workload or volume, entering such a
/// replica, or writing what such a replica reads.
Result<> check_reach(const State& state, const Caller& caller, const Object& object);

/// For a Workload, a Job or a Revision that is being written: whether its containers keep to the limits on processes
/// and logs. Unlike `check_reach`, it does not bar a project from what runs already.
Result<> check_container_limits(const State& state, const Caller& caller, const Object& object);

}  // namespace drover
