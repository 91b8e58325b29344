#pragma once

#include <optional>
#include <string>

#include "model/identity_provider.hpp"

namespace drover {

/// What the provider says of somebody who has signed in there.
struct Person {
  std::string subject;
  /// The username claim, as it was given.
  std::string name;
  /// Nothing if the provider sent no groups claim at all.
  std::optional<Strings> groups;
  std::optional<std::int64_t> uid;
  std::optional<std::int64_t> gid;
};

/// The claims of an ID token, checked as OpenID Connect Core 3.1.3.7 says. `nonce` is empty if none was sent.
Result<json::object> verify_id_token(std::string_view id_token, Peek key_set, const IdentityProviderSpec& provider,
                                     std::string_view nonce, Time now);

/// Whether a claim that Drover reads is missing. Some providers give those only at their UserInfo endpoint.
bool lacks_claims(const json::object& claims, const ClaimNames& names);

Result<Person> read_person(const json::object& claims, const ClaimNames& names);

}  // namespace drover
