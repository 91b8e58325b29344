#include "cluster/sign_in/provider_client.hpp"

#include <algorithm>

#include "base/encoding.hpp"
#include "base/waiting.hpp"
#include "cluster/access/outbound.hpp"
#include "io/worker.hpp"

namespace drover {
namespace {

constexpr Duration provider_patience = 10s;
constexpr std::size_t largest_provider_reply = 512U << 10U;

std::string form_encoded(const Pairs& form) {
  Strings parts;
  for (const auto& [name, value] : form) parts.push_back(name + '=' + escape_segment(value));
  return join(parts, "&");
}

bool lists_text(Peek list, std::string_view text) {
  return std::ranges::any_of(list.items(), [text](Peek item) { return item.text() == text; });
}

/// Some providers make their issuer from the Host header, so that must not name a port that the URL leaves out.
std::string host_header_of(const HookUrl& url) {
  const std::string whole = Endpoint{url.host, url.port}.text();
  return url.port == (url.uses_tls ? 443 : 80) ? whole.substr(0, whole.rfind(':')) : whole;
}

Task<Result<HttpResponse>> fetch_from_provider(Tls tls, HookUrl url, HttpRequest request) {
  Destination plain{url};
  plain.uses_tls = false;
  Result<StreamPtr> connection = co_await dial(plain);
  if (connection && url.uses_tls) connection = co_await tls.secure(std::move(*connection), {url.host, url.port});
  if (!connection) co_return Failure(connection.error());
  request.path = url.target;
  request.headers.insert(request.headers.end(), {{"host", host_header_of(url)},
                                                 {"accept", "application/json"},
                                                 {"user-agent", "drover"},
                                                 {"connection", "close"}});
  CO_TRY_LET(response, co_await send_request(std::move(*connection), std::move(request)));
  CO_TRY_LET(body, co_await read_to_end(*response.stream, largest_provider_reply));
  co_return HttpResponse{response.status, {}, std::move(body)};
}

}  // namespace

Failure ProviderClient::Reply::as_failure() const {
  const std::string description = Peek(body)["error_description"].text();
  return fail(Code::unauthorized, "the identity provider refused with {}{}", quote(error()),
              description.empty() ? "" : ": " + printable(description.substr(0, 500)));
}

Task<Result<std::shared_ptr<const ProviderClient>>> ProviderClient::discover(IdentityProviderSpec spec) {
  const auto client = std::make_shared<ProviderClient>();
  // Parsing all of the system's authorities would be a long turn for the writer.
  CO_TRY_LET(tls, co_await Worker().run<Result<Tls>>(
                      [authorities = spec.certificate_authority] { return Tls::with({.authorities = authorities}); }));
  client->tls_ = tls;
  const std::string url = spec.issuer + (spec.issuer.ends_with('/') ? "" : "/") + ".well-known/openid-configuration";
  CO_TRY_LET(metadata, co_await client->get(url));
  client->metadata_ = std::move(metadata);
  if (client->endpoint("issuer") != spec.issuer)
    co_return fail(Code::unavailable,
                   "the identity provider calls itself {}, not {}; an admin must correct the IdentityProvider's "
                   "spec.issuer",
                   quote(client->endpoint("issuer")), quote(spec.issuer));
  for (const std::string_view name : {"authorization_endpoint", "token_endpoint", "jwks_uri"}) {
    if (const FieldError objection = check_provider_url(client->endpoint(name)))
      co_return fail(Code::unavailable, "the {} in {} cannot be used: {}", name, url, *objection);
  }
  client->spec_ = std::move(spec);
  co_return client;
}

std::string ProviderClient::scopes() const {
  Strings all{"openid"};
  std::ranges::copy_if(spec_.scopes, std::back_inserter(all), [](const std::string& one) { return one != "openid"; });
  if (!spec_.scopes.empty()) return join(all, " ");
  const Peek offered = Peek(metadata_)["scopes_supported"];
  for (const std::string_view usual : {"profile", "email", "groups"}) {
    if (offered.exists() ? lists_text(offered, usual) : usual != "groups") all.emplace_back(usual);
  }
  return join(all, " ");
}

std::string ProviderClient::authorization_url(const Pairs& parameters) const {
  const std::string start = endpoint("authorization_endpoint");
  return start + (start.find('?') == std::string::npos ? '?' : '&') + form_encoded(parameters);
}

Task<Result<ProviderClient::Reply>> ProviderClient::exchange(std::string url, HttpRequest request) const {
  const auto trouble = [&url](std::string_view what) {
    return fail(Code::unavailable, "the server cannot use the identity provider at {}: {}", printable(url), what);
  };
  if (const FieldError objection = check_provider_url(url)) co_return trouble(*objection);
  CO_TRY_LET(parsed, HookUrl::parse(url));
  const Result<HttpResponse> response =
      co_await with_timeout(provider_patience, fetch_from_provider(tls_, parsed, std::move(request)));
  if (!response) co_return trouble(response.error().message);
  Reply reply{parse_json_object(response->body).value_or(json::object())};
  const bool is_refusal = response->status / 100 == 4 && !reply.error().empty();
  if (response->status != 200 && !is_refusal) co_return trouble(fmt::format("it answered {}", response->status));
  if (reply.body.empty()) co_return trouble("its answer is not a JSON object");
  co_return reply;
}

Task<Result<json::object>> ProviderClient::get(std::string url, Pairs headers) const {
  CO_TRY_LET(reply, co_await exchange(url, {.headers = std::move(headers)}));
  if (reply.error().empty()) co_return std::move(reply.body);
  co_return fail(Code::unavailable, "the server cannot read {}: {}", printable(url),
                 reply.as_failure().value().message);
}

Task<Result<ProviderClient::Reply>> ProviderClient::post_as_client(std::string url, Pairs form) const {
  Pairs headers{{"content-type", "application/x-www-form-urlencoded"}};
  form.emplace_back("client_id", spec_.client_id);
  const Peek methods = Peek(metadata_)["token_endpoint_auth_methods_supported"];
  const bool takes_basic = !methods.exists() || lists_text(methods, "client_secret_basic");
  if (!spec_.client_secret.empty() && takes_basic) {
    const std::string login = escape_segment(spec_.client_id) + ':' + escape_segment(spec_.client_secret);
    headers.emplace_back("authorization", "Basic " + to_base64(login));
  } else if (!spec_.client_secret.empty()) {
    form.emplace_back("client_secret", spec_.client_secret);
  }
  return exchange(std::move(url), {.method = "POST", .headers = std::move(headers), .body = form_encoded(form)});
}

Task<Result<ProviderClient::Reply>> ProviderClient::authorize_device(Pairs form) const {
  const std::string url = endpoint("device_authorization_endpoint");
  if (url.empty())
    co_return fail(Code::not_allowed,
                   "the identity provider does not offer the device authorization grant, which the command line needs; "
                   "ask its admin to turn that on, or use the console");
  co_return co_await post_as_client(url, std::move(form));
}

Task<Result<ProviderClient::Reply>> ProviderClient::ask_for_tokens(Pairs form) const {
  return post_as_client(endpoint("token_endpoint"), std::move(form));
}

Task<Result<Person>> ProviderClient::identify(Reply tokens, std::string nonce) const {
  const std::string id_token = Peek(tokens.body)["id_token"].text();
  if (id_token.empty())
    co_return fail(Code::unauthorized,
                   "the identity provider sent no ID token; its client must allow the scope openid");
  CO_TRY_LET(keys, co_await get(endpoint("jwks_uri")));
  const Loop& loop = co_await CurrentLoop();
  CO_TRY_LET(claims, verify_id_token(id_token, Peek(keys), spec_, nonce, loop.now()));
  if (lacks_claims(claims, spec_.claims) && !endpoint("userinfo_endpoint").empty()) {
    const Pairs headers{{"authorization", "Bearer " + Peek(tokens.body)["access_token"].text()}};
    CO_TRY_LET(more, co_await get(endpoint("userinfo_endpoint"), headers));
    if (Peek(more)["sub"].text() != Peek(claims)["sub"].text())
      co_return fail(Code::unauthorized, "the identity provider's UserInfo is about somebody else than its ID token");
    for (const auto& member : more) claims.emplace(member.key(), member.value());
  }
  co_return read_person(claims, spec_.claims);
}

}  // namespace drover
