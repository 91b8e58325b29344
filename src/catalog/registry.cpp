#include "catalog/registry.hpp"

#include "catalog/web.hpp"
#include "model/names.hpp"
#include "model/registry_login.hpp"

namespace drover::catalog {
namespace {

constexpr std::size_t largest_reply = 4U << 20U;
constexpr std::size_t longest_list = 20'000;
constexpr const char* manifest_types =
    "application/vnd.oci.image.index.v1+json, application/vnd.oci.image.manifest.v1+json, "
    "application/vnd.docker.distribution.manifest.list.v2+json, application/vnd.docker.distribution.manifest.v2+json, "
    "application/json";

/// The value of `name="..."` in a WWW-Authenticate header.
std::string parameter_in(std::string_view challenge, std::string_view name) {
  const std::size_t start = challenge.find(fmt::format("{}=\"", name));
  return start == challenge.npos ? "" : std::string(split(challenge.substr(start + name.size() + 2), '"').front());
}

/// They differ in their programs, and hardly in what is gleaned.
std::string pick_platform(Peek manifests) {
  std::string digest;
  for (const Peek one : manifests.items()) {
    if (one["platform"]["os"].text() == "linux" &&
        (digest.empty() || one["platform"]["architecture"].text() == "amd64"))
      digest = one["digest"].text();
  }
  return digest;
}

std::string escape_reference(std::string_view reference) {
  const auto halves = cut(reference, ':');
  return halves ? fmt::format("{}:{}", escape_segment(halves->first), escape_segment(halves->second))
                : escape_segment(reference);
}

}  // namespace

Registry::Registry(std::string host, std::string username, std::string password, AddressGuard guard)
    : host_(host == default_registry ? "registry-1." + host : std::move(host)),
      username_(std::move(username)),
      password_(std::move(password)),
      guard_(std::move(guard)) {}

Task<Result<>> Registry::sign_in(std::string challenge) {
  const std::string basic = username_.empty() ? "" : basic_authorization(username_, password_);
  if (!lowercase(challenge).starts_with("bearer")) {
    authorization_ = basic;
    co_return {};
  }
  const std::string realm = parameter_in(challenge, "realm");
  if (!is_plain && !realm.starts_with("https://"))
    co_return fail(Code::forbidden, "it asks for a sign-in without https");
  const std::string url =
      fmt::format("{}{}service={}&scope={}", realm, cut(realm, '?') ? "&" : "?",
                  escape_segment(parameter_in(challenge, "service")), escape_segment(parameter_in(challenge, "scope")));
  CO_TRY_LET(reply, co_await get_from_web(url, guard_, basic.empty() ? Pairs() : Pairs{{"authorization", basic}},
                                          largest_reply));
  CO_TRY_LET(grant, std::move(reply).accepted().and_then(parse_json_object));
  authorization_ = "Bearer " + Peek(grant)[grant.contains("token") ? "token" : "access_token"].text();
  co_return {};
}

Task<Result<json::object>> Registry::get(std::string path) {
  const auto ask = [&] {
    Pairs headers{{"accept", manifest_types}};
    if (!authorization_.empty()) headers.emplace_back("authorization", authorization_);
    return get_from_web(fmt::format("{}://{}/v2/{}", is_plain ? "http" : "https", host_, path), guard_,
                        std::move(headers), largest_reply);
  };
  Result<WebReply> reply = co_await ask();
  const std::string_view name = split(host_, ':').front();
  if (!reply && !is_plain && (name == "localhost" || name == "127.0.0.1")) {
    is_plain = true;
    reply = co_await ask();
  }
  if (reply && reply->status == 401) {
    CO_TRY(co_await sign_in(reply->headers.get("www-authenticate")));
    reply = co_await ask();
  }
  if (!reply) co_return Failure(reply.error());
  co_return std::move(*reply).accepted().and_then(parse_json_object);
}

Task<Result<json::object>> Registry::config_of(std::string repository, std::string reference) {
  CO_TRY_LET(manifest, co_await get(fmt::format("{}/manifests/{}", repository, escape_reference(reference))));
  if (manifest.contains("manifests")) {
    CO_TRY_LET(inner, co_await get(fmt::format("{}/manifests/{}", repository,
                                               escape_reference(pick_platform(Peek(manifest)["manifests"])))));
    manifest = std::move(inner);
  }
  const std::string digest = Peek(manifest)["config"]["digest"].text();
  if (digest.empty()) co_return fail(Code::failed, "its manifest names no configuration");
  CO_TRY_LET(whole, co_await get(fmt::format("{}/blobs/{}", repository, escape_reference(digest))));
  co_return Peek(whole)["config"].members();
}

Task<Result<Strings>> Registry::list(std::string path, std::string field) {
  constexpr std::size_t page = 100;
  Strings all;
  while (all.size() < longest_list) {
    CO_TRY_LET(reply, co_await get(fmt::format("{}?n={}{}", path, page,
                                               all.empty() ? "" : "&last=" + escape_segment(all.back()))));
    const std::vector<Peek> items = Peek(reply)[field].items();
    // Some registries give all of it whatever is asked.
    if (!all.empty() && !items.empty() && items.front().text() == all.front()) co_return all;
    for (const Peek item : items) all.push_back(item.text());
    if (items.size() != page) co_return all;
  }
  co_return fail(Code::too_large, "it has more than the limit of {} {}", longest_list, field);
}

Task<Result<Strings>> Registry::repositories() { return list("_catalog", "repositories"); }

Task<Result<Strings>> Registry::tags_of(std::string repository) { return list(repository + "/tags/list", "tags"); }

std::pair<std::string, std::string> repository_and_reference(std::string_view image) {
  const std::string host = registry_of(image);
  if (lowercase(image).starts_with(host + "/")) image.remove_prefix(host.size() + 1);
  const auto [named, digest] = cut(image, '@').value_or(std::pair(image, std::string_view()));
  const auto [path, tag] = cut(named, ':').value_or(std::pair(named, std::string_view("latest")));
  return {fmt::format("{}{}", host == default_registry && !cut(path, '/') ? "library/" : "", path),
          std::string(digest.empty() ? tag : digest)};
}

json::object gleanings_of(Peek config) {
  json::object kept;
  for (const char* field : {"ExposedPorts", "Volumes", "Healthcheck"}) kept[field] = config[field].members();
  return kept;
}

}  // namespace drover::catalog
