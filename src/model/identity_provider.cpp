#include "model/identity_provider.hpp"

#include <set>

#include "model/hook_url.hpp"

namespace drover {
namespace {

constexpr std::size_t most_group_mappings = 1000;

void check_mapped_namespaces(const Strings& names, ValidationErrors& faults) {
  for (std::size_t i = 0; i < names.size(); ++i) {
    const ValidationErrors::Inside inside(faults, i);
    if (const FieldError objection = check_short_name(names[i])) faults.add(*objection);
  }
}

void check_group_mappings(const std::vector<GroupMapping>& groups, ValidationErrors& faults) {
  if (groups.empty()) faults.add("name at least one group, or nobody can sign in");
  if (groups.size() > most_group_mappings) faults.add(fmt::format("at most {} can be mapped", most_group_mappings));
  std::set<std::string_view> seen;
  for (std::size_t i = 0; i < groups.size(); ++i) {
    const ValidationErrors::Inside inside(faults, i);
    if (!seen.insert(groups[i].name).second) faults.add("name", quote(groups[i].name) + " is mapped twice");
  }
}

FieldError check_issuer(const std::string& url) {
  if (url.find("/.well-known/") != std::string::npos) return "leave out /.well-known/ and what follows it";
  if (url.find('?') != std::string::npos) return "an issuer has no query";
  return check_provider_url(url);
}

FieldError check_oidc_scopes(const Strings& scopes) {
  for (const std::string& scope : scopes) {
    if (scope.empty() || scope.find_first_of(" \t\r\n") != std::string::npos)
      return quote(scope) + " is not one word; give each scope as an item of the list";
  }
  return std::nullopt;
}

FieldError check_username_prefix(const std::string& prefix) {
  constexpr std::size_t longest = 20;
  if (prefix.size() <= longest && !check_short_name(prefix + "a")) return std::nullopt;
  return fmt::format("use up to {} lower-case letters, digits and dashes, as in oidc-", longest);
}

FieldError check_session_lifetime(Duration lifetime) {
  if (lifetime >= 1s && lifetime <= 30 * 24h) return std::nullopt;
  return "it must be from 1s to 30d";
}

}  // namespace

FieldError check_provider_url(const std::string& url) {
  const Result<HookUrl> parsed = HookUrl::parse(url, "a provider's URL");
  if (!parsed) return parsed.error().message;
  const bool is_local = parsed->host == "localhost" || is_loopback(parsed->host);
  if (url.starts_with("https://") || (url.starts_with("http://") && is_local)) return std::nullopt;
  return quote(url) + " must start with https://; only a provider on loopback may use http://";
}

void GroupMapping::describe(Fields<GroupMapping>& fields) {
  fields.add("name", &GroupMapping::name, "The group, exactly as the groups claim has it.")
      .required()
      .check(check_not_empty);
  fields.add("namespaces", &GroupMapping::namespaces, "Its members work in these.").check(check_mapped_namespaces);
  fields.add("leads", &GroupMapping::leads, "Its members work in these, and lead them.").check(check_mapped_namespaces);
  fields.add("admin", &GroupMapping::is_admin, "Its members are admins of the cluster.");
  fields.rule([](const GroupMapping& group, ValidationErrors& faults) {
    if (group.namespaces.empty() && group.leads.empty() && !group.is_admin)
      faults.add("give it namespaces, leads or admin");
  });
}

void ClaimNames::describe(Fields<ClaimNames>& fields) {
  fields.add("username", &ClaimNames::username, "Names the user, at their first sign-in.").check(check_not_empty);
  fields.add("groups", &ClaimNames::groups, "Lists the groups. Dots reach into a claim, as in `realm_access.roles`.")
      .check(check_not_empty);
  fields.add("uid", &ClaimNames::uid,
             "Holds the uid that the user's Jobs run under. People must be unable to edit it.");
  fields.add("gid", &ClaimNames::gid, "Holds their gid.");
  fields.rule([](const ClaimNames& claims, ValidationErrors& faults) {
    if (!claims.gid.empty() && claims.uid.empty()) faults.add("gid", "it needs uid too");
  });
}

void IdentityProviderSpec::describe(Fields<IdentityProviderSpec>& fields) {
  using Spec = IdentityProviderSpec;
  fields.add("issuer", &Spec::issuer, "The provider's URL, exactly as its ID tokens have it in `iss`.")
      .required()
      .check(check_issuer);
  fields.add("clientId", &Spec::client_id, "Drover's client at the provider.").required().check(check_not_empty);
  fields.add("clientSecret", &Spec::client_secret,
             "That client's secret, unless it is public. It is stored encrypted.");
  fields.add("certificateAuthority", &Spec::certificate_authority,
             "Certificates in PEM to trust for the provider, in place of the system's.");
  fields
      .add("scopes", &Spec::scopes,
           "What to ask for besides `openid`. Without this, those of `profile`, `email` and `groups` that the provider "
           "offers.")
      .check(check_oidc_scopes);
  fields.add("claims", &Spec::claims, "Which claims say what.");
  fields.add("usernamePrefix", &Spec::username_prefix, "Goes before each name, to keep it apart from local users'.")
      .check(check_username_prefix);
  fields.add("sessionTtl", &Spec::session_lifetime, "How long a sign-in lasts.").check(check_session_lifetime);
  fields.add("groups", &Spec::groups, "Who may sign in, and what they get. A person gets all that their groups give.")
      .required()
      .check(check_group_mappings);
}

const Kind& IdentityProvider::info() {
  static const Kind kind{"drover.dev",
                         "v1",
                         "IdentityProvider",
                         "identityproviders",
                         {"idp"},
                         false,
                         "The OpenID Connect provider that people sign in through. It is named `default`.",
                         make};
  return kind;
}

void IdentityProvider::describe(Fields<IdentityProvider>& fields) {
  fields.add("spec", &IdentityProvider::spec, "What you want.").required();
  fields.rule([](const IdentityProvider& provider, ValidationErrors& faults) {
    if (provider.meta.name != only_name)
      faults.add("metadata.name", fmt::format("there is only one, named {}", only_name));
  });
}

}  // namespace drover
