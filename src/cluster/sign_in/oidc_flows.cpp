#include "cluster/sign_in/oidc_flows.hpp"

#include <algorithm>

#include "base/encoding.hpp"
#include "cluster/sign_in/oidc_users.hpp"
#include "io/jws.hpp"

namespace drover {
namespace {

constexpr Duration discovery_lifetime = 5min;
constexpr Duration longest_sign_in = 15min;

Failure no_identity_provider() { return fail(Code::not_found, "this cluster has no identity provider"); }

std::string unguessable_word() { return to_base64url(secure_bytes(32)); }

/// PKCE, as in RFC 7636.
void add_code_challenge(Pairs& parameters, std::string_view verifier) {
  parameters.emplace_back("code_challenge", to_base64url(hash_of(verifier)));
  parameters.emplace_back("code_challenge_method", "S256");
}

/// A handle opens only for its own flow, and only while the provider is the one that it was made for.
std::string purpose_of_handle(std::string_view flow, const IdentityProviderSpec& provider) {
  return fmt::format("sign-in {} {} {}", flow, provider.issuer, provider.client_id);
}

Duration seconds_or(Peek number, Duration usual) {
  const std::int64_t seconds = parse_integer(number.text()).value_or(number.integer());
  return seconds > 0 && seconds < longest_sign_in / 1s ? seconds * 1s : usual;
}

}  // namespace

const IdentityProvider* identity_provider_of(const State& state) {
  return state.get<IdentityProvider>("", IdentityProvider::only_name);
}

Task<Result<OidcFlows::ClientPtr>> OidcFlows::client_within(RateLimit& limit) {
  const IdentityProvider* provider = identity_provider_of(cluster_.state());
  if (provider == nullptr) co_return no_identity_provider();
  const Duration now = cluster_.loop().uptime();
  if (!limit.admits(now)) co_return fail(Code::unavailable, "too many people are signing in; try again in a moment");
  if (client_ && now < client_ends_ && same(client_->spec(), provider->spec)) co_return client_;
  CO_TRY_LET(client, co_await ProviderClient::discover(provider->spec));
  client_ = client;
  client_ends_ = now + discovery_lifetime;
  co_return client;
}

std::string OidcFlows::seal_handle(std::string_view flow, const ProviderClient& client, json::object contents,
                                   Duration lifetime) const {
  contents["ends"] = format_time(cluster_.loop().now() + lifetime);
  return to_base64(cluster_.codec().seal(purpose_of_handle(flow, client.spec()), to_json(contents)));
}

Result<json::object> OidcFlows::open_handle(std::string_view flow, std::string_view handle) const {
  const IdentityProvider* provider = identity_provider_of(cluster_.state());
  if (provider == nullptr) return no_identity_provider();
  const Record sealed{purpose_of_handle(flow, provider->spec), from_base64(handle).value_or("")};
  Result<json::object> contents = cluster_.codec().unseal(sealed).and_then(parse_json_object);
  if (!contents) return fail(Code::unauthorized, "this sign-in was not begun here; begin again");
  if (parse_time(Peek(*contents)["ends"].text()).value_or(Time()) <= cluster_.loop().now())
    return fail(Code::unauthorized, "this sign-in was not finished in time; begin again");
  return contents;
}

Task<Result<Token>> OidcFlows::admit(ClientPtr client, ProviderClient::Reply tokens, std::string nonce) {
  Result<Person> person = tokens.as_failure();
  if (tokens.error().empty()) person = co_await client->identify(std::move(tokens), std::move(nonce));
  const IdentityProvider* provider = identity_provider_of(cluster_.state());
  if (provider == nullptr || !same(provider->spec, client->spec()))
    co_return fail(Code::conflict, "an admin has changed the identity provider meanwhile; begin again");
  Result<Token> session = person ? start_oidc_session(cluster_, client->spec(), *person) : Failure(person.error());
  audit_.record_sign_in(session, person ? person->name : "");
  co_return session;
}

Task<Result<OidcFlows::DeviceStart>> OidcFlows::begin_device() {
  CO_TRY_LET(client, co_await client_within(device_starts_));
  const std::string verifier = unguessable_word();
  Pairs form{{"scope", client->scopes()}};
  // A client that must use PKCE must do so here too at some providers. The others ignore it.
  add_code_challenge(form, verifier);
  CO_TRY_LET(reply, co_await client->authorize_device(std::move(form)));
  if (!reply.error().empty()) co_return reply.as_failure();
  const Peek given(reply.body);
  // Google calls it a URL.
  const Peek url = given["verification_uri"].exists() ? given["verification_uri"] : given["verification_url"];
  if (given["device_code"].text().empty() || url.text().empty())
    co_return fail(Code::unavailable, "the identity provider sent no device code, or no address to enter it at");
  const Duration lifetime = seconds_or(given["expires_in"], longest_sign_in);
  const json::object contents{{"deviceCode", given["device_code"].text()}, {"verifier", verifier}};
  co_return DeviceStart{.handle = seal_handle("device", *client, contents, lifetime),
                        .url = url.text(),
                        .complete_url = given["verification_uri_complete"].text(),
                        .user_code = given["user_code"].text(),
                        .interval = seconds_or(given["interval"], 5s),
                        .lifetime = lifetime};
}

Task<Result<OidcFlows::DeviceProgress>> OidcFlows::poll_device(std::string handle) {
  CO_TRY_LET(begun, open_handle("device", handle));
  CO_TRY_LET(client, co_await client_within(device_polls_));
  CO_TRY_LET(reply, co_await client->ask_for_tokens({{"grant_type", "urn:ietf:params:oauth:grant-type:device_code"},
                                                     {"device_code", Peek(begun)["deviceCode"].text()},
                                                     {"code_verifier", Peek(begun)["verifier"].text()}}));
  if (is_among(reply.error(), "authorization_pending slow_down"))
    co_return DeviceProgress{.should_slow_down = reply.error() == "slow_down"};
  Result<Token> token = co_await admit(client, std::move(reply), "");
  // The device code is spent, so the command line must not take this for a failure that may pass.
  if (!token && token.error().code == Code::unavailable) token.error().code = Code::failed;
  if (!token) co_return Failure(token.error());
  co_return DeviceProgress{std::move(*token)};
}

Task<Result<OidcFlows::BrowserStart>> OidcFlows::begin_browser(std::string redirect_uri) {
  constexpr std::size_t longest_redirect = 300;
  // The provider sends the browser only to an address that its admin has registered, whatever is asked for here.
  if (redirect_uri.size() > longest_redirect || !redirect_uri.ends_with("/console/"))
    co_return fail(Code::bad_request, "redirectUri must be the console's address, which ends in /console/");
  CO_TRY_LET(client, co_await client_within(browser_steps_));
  const NameMap<std::string> secrets{{"state", unguessable_word()},
                                     {"nonce", unguessable_word()},
                                     {"verifier", unguessable_word()},
                                     {"redirectUri", redirect_uri}};
  Pairs parameters{{"response_type", "code"},      {"client_id", client->spec().client_id},
                   {"scope", client->scopes()},    {"redirect_uri", redirect_uri},
                   {"state", secrets.at("state")}, {"nonce", secrets.at("nonce")}};
  add_code_challenge(parameters, secrets.at("verifier"));
  co_return BrowserStart{seal_handle("browser", *client, string_map(secrets), longest_sign_in),
                         client->authorization_url(parameters)};
}

Task<Result<Token>> OidcFlows::finish_browser(BrowserReturn back) {
  CO_TRY_LET(contents, open_handle("browser", back.handle));
  const Peek begun(contents);
  if (back.state != begun["state"].text())
    co_return fail(Code::unauthorized, "this is the answer to another sign-in than this tab began; begin again");
  CO_TRY_LET(client, co_await client_within(browser_steps_));
  CO_TRY_LET(reply, co_await client->ask_for_tokens({{"grant_type", "authorization_code"},
                                                     {"code", back.code},
                                                     {"redirect_uri", begun["redirectUri"].text()},
                                                     {"code_verifier", begun["verifier"].text()}}));
  co_return co_await admit(client, std::move(reply), begun["nonce"].text());
}

}  // namespace drover
