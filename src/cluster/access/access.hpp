#pragma once

#include "model/privileges.hpp"
#include "model/token.hpp"
#include "model/user.hpp"
#include "state/state.hpp"

namespace drover {

/// Who asks. The default is whoever can open the server's own socket.
struct Caller {
  Role role = Role::admin;
  /// If set, the caller may see only this namespace and its other `namespaces`. This one is its default.
  std::string ns;
  /// The name and the uid of the caller's Token, if there is one.
  std::string token;
  std::string token_uid;
  /// The caller makes something for an admin's application, with a project's privileges and an admin's say over others.
  bool speaks_for_admin = false;
  /// The name of the caller's User. Empty for a token that is nobody's, and for the server's socket.
  std::string user;
  /// All that the user is in, and those of them that the user leads.
  Strings namespaces;
  Strings leads;
  /// Set if the user has a uid.
  std::optional<RunAs> run_as;

  /// Whether the namespace is open to the caller. An empty name stands for all of them.
  bool sees(std::string_view name) const;
  bool is_lead_of(std::string_view name) const;
  /// Whether what the caller writes is to bind only its own namespace.
  bool is_project() const { return role != Role::admin && !speaks_for_admin; }
};

/// Whoever holds the Token.
Result<Caller> caller_with(const State& state, const Token& token, Time now);
Result<Caller> authenticate(const State& state, std::string_view token, Time now);
/// For a client that has shown a certificate which was made for a Token.
Result<Caller> authenticate_by_token_uid(const State& state, std::string_view token_uid, Time now);
/// The caller as it is now, since its Token may have ended and its User may have changed.
Result<Caller> authenticate_again(const State& state, const Caller& caller, Time now);

enum class Verb : std::uint8_t { read, write };

/// With no `ns`, the request is about all namespaces, and with no `name`, about all objects.
Result<> authorize(const Caller& caller, Verb verb, const Kind& kind, std::string_view ns, std::string_view name);
/// Whether a view of several kinds and namespaces may show the object to the caller.
bool may_read(const Caller& caller, const Object& object);
/// The error that says that the caller may not do `action`.
Failure forbid(const Caller& caller, std::string_view action);
Result<> require_admin(const Caller& caller, std::string_view action);

/// For an object as it is before a change or a deletion: some are an admin's, whatever namespace they are in, and some
/// are one user's. The router asks this for every request but a GET whose path names an object.
Result<> check_may_change(const State& state, const Caller& caller, const Object& current);
NamespaceHoldings holdings_of(const State& state, const std::string& ns);

/// Refuses a project token what would let it reach a host: writing such a workload or volume, entering such a
/// replica, or writing what such a replica reads. It refuses another user's work too.
Result<> check_reach(const State& state, const Caller& caller, const Object& object);

/// For a Workload, a Job or a Revision that is being written: whether its containers keep to the limits on processes
/// and logs. Unlike `check_reach`, it does not bar a project from what runs already.
Result<> check_container_limits(const State& state, const Caller& caller, const Object& object);

}  // namespace drover
