#include "cluster/sign_in/id_token.hpp"

#include <algorithm>

#include "io/jws.hpp"
#include "model/run_as.hpp"

namespace drover {
namespace {

/// The provider's clock may differ from the server's by this much.
constexpr double clock_leeway_seconds = 60;
constexpr std::size_t longest_subject = 255;

/// A claim's own name may have dots, as Auth0's URLs do, so that is tried before a path.
Peek claim_at(const json::object& claims, std::string_view name) {
  Peek found(claims);
  if (found[name].exists()) return found[name];
  for (const std::string_view part : split(name, '.')) found = found[part];
  return found;
}

/// A claim that is a list of strings, or one string.
Strings texts_of_claim(Peek claim) {
  Strings all{claim.text()};
  for (const Peek item : claim.items()) all.push_back(item.text());
  std::erase(all, "");
  return all;
}

std::optional<double> seconds_in_claim(const json::object& claims, std::string_view name) {
  const json::value* value = claims.if_contains(name);
  if (value == nullptr || !value->is_number()) return std::nullopt;
  return value->to_number<double>();
}

Result<> check_id_claims(const json::object& claims, const IdentityProviderSpec& provider, std::string_view nonce,
                         Time now) {
  const Peek given(claims);
  if (given["iss"].text() != provider.issuer)
    return fail(Code::unauthorized, "its issuer is {}, not {}", quote(given["iss"].text()), quote(provider.issuer));
  const Strings audience = texts_of_claim(given["aud"]);
  const bool must_name_party = given["azp"].exists() || audience.size() > 1;
  if (std::ranges::count(audience, provider.client_id) == 0 ||
      (must_name_party && given["azp"].text() != provider.client_id))
    return fail(Code::unauthorized, "it is for another client than {}", quote(provider.client_id));

  const double present = std::chrono::duration<double>(now.time_since_epoch()).count();
  if (seconds_in_claim(claims, "exp").value_or(0) <= present - clock_leeway_seconds)
    return fail(Code::unauthorized, "it has expired; check the clocks of the server and the provider");
  for (const std::string_view start : {"iat", "nbf"}) {
    if (seconds_in_claim(claims, start).value_or(0) > present + clock_leeway_seconds)
      return fail(Code::unauthorized, "it is not valid yet; check the clocks of the server and the provider");
  }
  if (!nonce.empty() && given["nonce"].text() != nonce)
    return fail(Code::unauthorized, "its nonce is that of another sign-in");
  const std::string subject = given["sub"].text();
  if (subject.empty() || subject.size() > longest_subject) return fail(Code::unauthorized, "it has no valid subject");
  return {};
}

/// Directories give such numbers as numbers, as strings, or as lists of one.
Result<std::optional<std::int64_t>> posix_id_in_claim(const json::object& claims, const std::string& name) {
  if (name.empty()) return std::nullopt;
  Peek claim = claim_at(claims, name);
  if (const std::vector<Peek> items = claim.items(); items.size() == 1) claim = items.front();
  const std::int64_t number = parse_integer(claim.text()).value_or(claim.integer());
  if (number >= 1 && number <= highest_id) return number;
  return fail(Code::forbidden, "the provider gave you no number from 1 to {} in the claim {}; ask its admin for one",
              highest_id, quote(name));
}

}  // namespace

Result<json::object> verify_id_token(std::string_view id_token, Peek key_set, const IdentityProviderSpec& provider,
                                     std::string_view nonce, Time now) {
  Result<json::object> claims = verify_jws(id_token, key_set);
  const Result<> good = claims ? check_id_claims(*claims, provider, nonce, now) : Failure(claims.error());
  if (!good) return while_doing("the provider's ID token is refused", good.error());
  return claims;
}

bool lacks_claims(const json::object& claims, const ClaimNames& names) {
  return std::ranges::any_of(Strings{names.username, names.groups, names.uid, names.gid}, [&](const std::string& name) {
    return !name.empty() && !claim_at(claims, name).exists();
  });
}

Result<Person> read_person(const json::object& claims, const ClaimNames& names) {
  Person person{.subject = Peek(claims)["sub"].text(), .name = claim_at(claims, names.username).text()};
  if (person.name.empty())
    return fail(Code::forbidden,
                "the provider sent no claim {} to name you by; an admin must set the IdentityProvider's "
                "spec.claims.username or spec.scopes",
                quote(names.username));
  const Peek is_verified = Peek(claims)["email_verified"];
  if (names.username == "email" && is_verified.exists() && !is_verified.is_true() && is_verified.text() != "true")
    return fail(Code::forbidden, "the provider has not verified the address {}", quote(person.name));
  if (const Peek groups = claim_at(claims, names.groups); groups.exists()) person.groups = texts_of_claim(groups);
  TRY_LET(uid, posix_id_in_claim(claims, names.uid));
  TRY_LET(gid, posix_id_in_claim(claims, names.gid));
  person.uid = uid;
  person.gid = gid;
  return person;
}

}  // namespace drover
