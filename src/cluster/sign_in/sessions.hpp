#pragma once

#include "cluster/access/access.hpp"
#include "cluster/audit/log.hpp"
#include "cluster/transaction.hpp"

// A session is a Token that a sign-in has made. It expires, and its holder may end it.

namespace drover {

/// On the Token of a browser that came in by a link.
inline constexpr const char* link_session_label = "drover.dev/console";
/// On the Token of a person who signed in by OIDC.
inline constexpr const char* oidc_session_label = "drover.dev/oidc";

/// Null if the caller came with no Token, or if that has been revoked.
const Token* token_of(const State& state, const Caller& caller);
/// The Token that asked for the link which `token` came from, through any number of links. Otherwise `token` itself.
const Token& token_behind(const State& state, const Token& token);

/// Erases some of the sessions that have expired. Each sign-in calls it, so they cannot pile up.
void sweep_sessions(Transaction& transaction);
/// Revokes the caller's Token, if that is a session.
Result<> end_session(Cluster& cluster, const Caller& caller);

/// Lets a browser in by a link that works once. The browser gets a Token of its own, with the rights of whoever asked
/// for the link. The links are not stored, so a restart or a new leader ends them.
class SignInLinks {
 public:
  SignInLinks(Cluster& cluster, AuditLog& audit) : cluster_(cluster), audit_(audit) {}

  /// Returns the link's code.
  Result<std::string> offer(const Caller& caller);
  /// Trades a link's code for a Token, which is returned with its secret.
  Result<Token> redeem(std::string_view code);

 private:
  struct Pending {
    Caller caller;
    Duration ends;
  };

  Result<Token> start_session(std::string_view code);

  Cluster& cluster_;
  AuditLog& audit_;
  /// By the hashes of their codes.
  NameMap<Pending> pending_;
};

}  // namespace drover
