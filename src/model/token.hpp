#pragma once

#include "model/object.hpp"

namespace drover {

enum class Role : std::uint8_t { viewer, project, admin, node, server };
constexpr std::array<std::string_view, 5> names_of(Role /*unused*/) {
  return {"viewer", "project", "admin", "node", "server"};
}
/// A token with such a role adds a host to the cluster, and does nothing else.
constexpr bool is_for_joining(Role role) { return role == Role::node || role == Role::server; }

struct TokenSpec {
  Role role = Role::viewer;
  std::string ns;
  Duration lifetime = 0s;
  /// If set, the User says which namespaces the token opens.
  std::string user;

  static void describe(Fields<TokenSpec>& fields);
};

struct TokenStatus {
  Time expires;
  std::string hash;
  std::string token;

  static void describe(Fields<TokenStatus>& fields);
};

struct Token : Resource<Token> {
  TokenSpec spec;
  TokenStatus status;

  bool has_expired(Time now) const { return status.expires != Time() && status.expires <= now; }

  static const Kind& info();
  static void describe(Fields<Token>& fields);
};

/// What the holder of a token has: `drv1.PIN.NAME.SECRET`.
struct TokenText {
  /// The fingerprint of the cluster's certificate authority.
  std::string pin;
  std::string name;
  std::string secret;

  /// Parses a token. An error never repeats the text, which is secret.
  static Result<TokenText> parse(std::string_view text);
  std::string text() const;
  std::string hash() const;
};

}  // namespace drover
