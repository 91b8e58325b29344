#include "web/registry.hpp"

#include "base/waiting.hpp"
#include "io/digest.hpp"
#include "model/names.hpp"

namespace drover {
namespace {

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

Registry::Registry(std::string host, RegistryLogin login, WebDial dial)
    : host_(host == default_registry ? "registry-1." + host : std::move(host)),
      login_(std::move(login)),
      dial_(std::move(dial)) {}

Task<Result<WebReply>> Registry::send(WebRequest request) {
  const Loop& loop = co_await CurrentLoop();
  for (int waits = 0;; ++waits) {
    CO_TRY_LET(reply, co_await get_from_web(dial_, request));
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
  const std::string basic = login_.username.empty() ? "" : basic_authorization(login_.username, login_.password);
  if (!lowercase(challenge).starts_with("bearer")) {
    authorization_ = basic;
    co_return {};
  }
  const std::string realm = parameter_in(challenge, "realm");
  if (!is_plain && !realm.starts_with("https://"))
    co_return fail(Code::forbidden, "it asks for a sign-in without https");
  const std::string wanted = fmt::format("service={}&scope={}", escape_segment(parameter_in(challenge, "service")),
                                         escape_segment(parameter_in(challenge, "scope")));
  WebRequest request{realm, {}, largest_reply};
  if (login_.identity_token.empty()) {
    request.url += (cut(realm, '?') ? "&" : "?") + wanted;
    if (!basic.empty()) request.headers.emplace_back("authorization", basic);
  } else {
    request.method = "POST";
    request.headers.emplace_back("content-type", "application/x-www-form-urlencoded");
    request.body = fmt::format("{}&client_id=drover&grant_type=refresh_token&refresh_token={}", wanted,
                               escape_segment(login_.identity_token));
  }
  CO_TRY_LET(reply, co_await send(std::move(request)));
  CO_TRY_LET(grant, std::move(reply).accepted().and_then(parse_json_object));
  authorization_ = "Bearer " + Peek(grant)[grant.contains("token") ? "token" : "access_token"].text();
  co_return {};
}

Task<Result<WebReply>> Registry::ask(std::string method, std::string target, std::optional<std::size_t> limit) {
  const auto attempt = [&] {
    Pairs headers{{"accept", manifest_types}};
    if (!authorization_.empty()) headers.emplace_back("authorization", authorization_);
    return send(
        {fmt::format("{}://{}{}", is_plain ? "http" : "https", host_, target), std::move(headers), limit, method});
  };
  Result<WebReply> reply = co_await attempt();
  const std::string_view name = split(host_, ':').front();
  if (!reply && !throttled_for_ && !is_plain &&
      (may_be_plain || name == "localhost" || is_loopback(std::string(name)))) {
    is_plain = true;
    reply = co_await attempt();
  }
  if (reply && reply->status == 401) {
    CO_TRY(co_await sign_in(reply->headers.get("www-authenticate")));
    reply = co_await attempt();
  }
  co_return reply;
}

Task<Result<Manifest>> Registry::manifest_of(std::string repository, std::string reference) {
  CO_TRY_LET(reply, co_await ask("GET", fmt::format("/v2/{}/manifests/{}", repository, escape_reference(reference))));
  CO_TRY_LET(text, std::move(reply).accepted());
  std::string digest = drover::digest_of(text);
  if (cut(reference, ':') && digest != reference)
    co_return fail(Code::failed, "its manifest does not have the digest {}", printable(reference));
  CO_TRY_LET(contents, parse_json_object(text));
  co_return Manifest{std::move(digest), std::move(contents)};
}

Task<Result<std::string>> Registry::read_blob(std::string repository, std::string digest) {
  CO_TRY_LET(reply, co_await ask("GET", fmt::format("/v2/{}/blobs/{}", repository, escape_reference(digest))));
  CO_TRY_LET(bytes, std::move(reply).accepted());
  if (drover::digest_of(bytes) != digest)
    co_return fail(Code::failed, "what it sent for {} does not have that digest", printable(digest));
  co_return std::move(bytes);
}

Task<Result<StreamPtr>> Registry::open_blob(std::string repository, std::string digest) {
  CO_TRY_LET(reply,
             co_await ask("GET", fmt::format("/v2/{}/blobs/{}", repository, escape_reference(digest)), std::nullopt));
  StreamPtr blob = std::move(reply.stream);
  CO_TRY(std::move(reply).accepted());
  co_return blob;
}

Task<Result<>> Registry::check_login() {
  CO_TRY_LET(reply, co_await ask("GET", "/v2/"));
  CO_TRY(std::move(reply).accepted());
  co_return {};
}

Task<Result<std::string>> Registry::digest_of(std::string repository, std::string tag) {
  CO_TRY_LET(reply, co_await ask("HEAD", fmt::format("/v2/{}/manifests/{}", repository, escape_reference(tag))));
  co_return reply.status == 200 ? reply.headers.get("docker-content-digest") : "";
}

Task<Result<Manifest>> Registry::image_manifest_of(std::string repository, std::string reference) {
  CO_TRY_LET(manifest, co_await manifest_of(repository, reference));
  if (!manifest.is_index()) co_return std::move(manifest);
  co_return co_await manifest_of(repository, pick_platform(Peek(manifest.contents)["manifests"]));
}

Task<Result<json::object>> Registry::config_of(std::string repository, std::string reference) {
  CO_TRY_LET(manifest, co_await image_manifest_of(repository, reference));
  const std::string digest = Peek(manifest.contents)["config"]["digest"].text();
  if (digest.empty()) co_return fail(Code::failed, "its manifest names no configuration");
  CO_TRY_LET(whole, (co_await read_blob(repository, digest)).and_then(parse_json_object));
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

}  // namespace drover
