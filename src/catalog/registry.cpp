#include "catalog/registry.hpp"

#include "base/waiting.hpp"
#include "model/names.hpp"
#include "model/registry_login.hpp"

namespace drover::catalog {
namespace {

constexpr std::size_t largest_reply = 4U << 20U;
constexpr std::size_t longest_list = 20'000;
constexpr std::size_t most_pages = 2'000;
constexpr int too_many_requests = 429;
constexpr int most_waits = 3;
constexpr Duration longest_wait = 5s;
constexpr const char* manifest_types =
    "application/vnd.oci.image.index.v1+json, application/vnd.oci.image.manifest.v1+json, "
    "application/vnd.docker.distribution.manifest.list.v2+json, application/vnd.docker.distribution.manifest.v2+json, "
    "application/json";

/// The value of `name="..."` in a WWW-Authenticate header.
std::string parameter_in(std::string_view challenge, std::string_view name) {
  const std::size_t start = challenge.find(fmt::format("{}=\"", name));
  return start == challenge.npos ? "" : std::string(split(challenge.substr(start + name.size() + 2), '"').front());
}

/// Any platform will do: an image's platforms differ in their programs, and hardly in their configuration.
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

Task<Result<WebReply>> Registry::send(std::string method, std::string url, Pairs headers) {
  const Loop& loop = co_await CurrentLoop();
  for (int waits = 0;; ++waits) {
    CO_TRY_LET(reply, co_await get_from_web(url, guard_, headers, largest_reply, method));
    if (reply.status != too_many_requests) co_return std::move(reply);
    const std::optional<Duration> asked = reply.retry_after(loop.now());
    if (!asked || *asked > longest_wait || waits == most_waits) {
      throttled_for_ = asked.value_or(0s);
      co_return fail(Code::unavailable, "it answered 429, too many requests{}",
                     asked ? ", and asks to wait " + format_age(*asked) : "");
    }
    co_await sleep(*asked);
  }
}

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
  CO_TRY_LET(reply, co_await send("GET", url, basic.empty() ? Pairs() : Pairs{{"authorization", basic}}));
  CO_TRY_LET(grant, std::move(reply).accepted().and_then(parse_json_object));
  authorization_ = "Bearer " + Peek(grant)[grant.contains("token") ? "token" : "access_token"].text();
  co_return {};
}

Task<Result<WebReply>> Registry::ask(std::string method, std::string target) {
  const auto attempt = [&] {
    Pairs headers{{"accept", manifest_types}};
    if (!authorization_.empty()) headers.emplace_back("authorization", authorization_);
    return send(method, fmt::format("{}://{}{}", is_plain ? "http" : "https", host_, target), std::move(headers));
  };
  Result<WebReply> reply = co_await attempt();
  const std::string_view name = split(host_, ':').front();
  if (!reply && !throttled_for_ && !is_plain && (name == "localhost" || name == "127.0.0.1")) {
    is_plain = true;
    reply = co_await attempt();
  }
  if (reply && reply->status == 401) {
    CO_TRY(co_await sign_in(reply->headers.get("www-authenticate")));
    reply = co_await attempt();
  }
  co_return reply;
}

Task<Result<json::object>> Registry::get(std::string path) {
  CO_TRY_LET(reply, co_await ask("GET", "/v2/" + path));
  co_return std::move(reply).accepted().and_then(parse_json_object);
}

Task<Result<std::string>> Registry::digest_of(std::string repository, std::string tag) {
  CO_TRY_LET(reply, co_await ask("HEAD", fmt::format("/v2/{}/manifests/{}", repository, escape_reference(tag))));
  co_return reply.status == 200 ? reply.headers.get("docker-content-digest") : "";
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
  constexpr std::size_t page_size = 100;
  const std::string first_page = fmt::format("/v2/{}?n={}", path, page_size);
  std::string target = first_page;
  Strings all;
  for (std::size_t pages = 0; pages < most_pages && all.size() < longest_list; ++pages) {
    CO_TRY_LET(reply, co_await ask("GET", target));
    CO_TRY_LET(linked, reply.next_page(target));
    CO_TRY_LET(page, std::move(reply).accepted().and_then(parse_json_object));
    const std::vector<Peek> items = Peek(page)[field].items();
    // Some registries give all of it whatever is asked.
    if (!all.empty() && !items.empty() && items.front().text() == all.front()) co_return all;
    for (const Peek item : items) all.push_back(item.text());
    // A registry need not send a Link. Then a full page is followed by its last item.
    const bool may_have_more = items.size() == page_size && target.starts_with(first_page);
    if (linked.empty() && !may_have_more) co_return all;
    target = linked.empty() ? fmt::format("{}&last={}", first_page, escape_segment(all.back())) : linked;
  }
  co_return fail(Code::too_large, "it has more than the limit of {} {}, or of {} pages", longest_list, field,
                 most_pages);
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
