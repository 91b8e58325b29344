#include "web/fetch.hpp"

#include <boost/url/encode.hpp>
#include <boost/url/parse.hpp>
#include <boost/url/rfc/pchars.hpp>
#include <boost/url/url.hpp>

#include <ctime>

#include "base/encoding.hpp"
#include "base/waiting.hpp"
#include "io/endpoint.hpp"

namespace drover {
namespace {

constexpr int most_redirects = 5;
constexpr Duration patience = 30s;

std::string authority_of(const HookUrl& url) {
  const std::string whole = Endpoint{url.host, url.port}.text();
  return url.port == (url.uses_tls ? 443 : 80) ? whole.substr(0, whole.rfind(':')) : whole;
}

Task<Result<WebReply>> get_once(const WebDial& dial, HookUrl url, WebRequest request) {
  CO_TRY_LET(connection, co_await dial(url));
  request.headers.insert(request.headers.end(),
                         {{"host", authority_of(url)}, {"user-agent", "drover"}, {"connection", "close"}});
  CO_TRY_LET(response, co_await send_request(std::move(connection),
                                             {request.method, url.target, {}, request.headers, request.body}));
  WebReply reply{response.status, std::move(response.headers)};
  if (reply.status != 200 || request.method == "HEAD") co_return reply;
  if (request.limit) {
    CO_TRY_LET(body, co_await read_to_end(*response.stream, *request.limit));
    reply.body = std::move(body);
  } else {
    reply.stream = std::move(response.stream);
  }
  co_return reply;
}

/// Boost.URL refuses characters that servers do send, and as it resolves it decodes escapes such as %2F, which a server
/// may have signed. So it is given URLs with one more layer of escapes, and `unescaped` takes that off the result.
std::string escaped(std::string_view url) {
  using boost::urls::grammar::lut_chars;
  const bool has_ipv6_host = url.find("//[") != url.npos;
  return boost::urls::encode(url, boost::urls::pchars + lut_chars(has_ipv6_host ? "/?#[]" : "/?#"));
}

std::string unescaped(std::string_view text) { return boost::urls::pct_string_view(text).decode(); }

/// What `reference` stands for on the page at `base`, still escaped.
Result<boost::urls::url> resolve_reference(std::string_view base, std::string_view reference) {
  const std::string escaped_base = escaped(base);
  const std::string escaped_reference = escaped(reference);
  const auto page = boost::urls::parse_uri(escaped_base);
  const auto link = boost::urls::parse_uri_reference(escaped_reference);
  boost::urls::url resolved;
  if (!page || !link || !boost::urls::resolve(*page, *link, resolved))
    return fail(Code::failed, "it refers to {}, which is not a URL", quote(reference));
  resolved.remove_fragment();
  return resolved;
}

/// `parameters` is what follows one URL of a Link header.
bool has_relation_next(std::string_view parameters) {
  return std::ranges::any_of(split(parameters, ';'), [](std::string_view parameter) {
    const auto [name, value] = cut(parameter, '=').value_or(std::pair("", ""));
    std::string relations = lowercase(value);
    std::erase_if(relations, [](char letter) { return letter == '"' || letter == ','; });
    return lowercase(trim(name)) == "rel" && is_among("next", trim(relations));
  });
}

Result<HookUrl> redirected(const HookUrl& from, const std::string& location) {
  const std::string base = fmt::format("{}://{}{}", from.uses_tls ? "https" : "http", authority_of(from), from.target);
  TRY_LET(resolved, resolve_reference(base, location));
  TRY_LET(to, HookUrl::parse(unescaped(resolved.buffer()), "a URL to be sent on to"));
  if (from.uses_tls && !to.uses_tls) return fail(Code::forbidden, "it redirects from https to http");
  return to;
}

}  // namespace

Result<std::string> WebReply::accepted() && {
  if (status == 200) return std::move(body);
  if (status == 401 || status == 403)
    return fail(Code::forbidden, "it answered {}; it needs a login, or another one", status);
  return fail(status == 404 ? Code::not_found : Code::failed, "it answered {}", status);
}

std::optional<Duration> WebReply::retry_after(Time now) const {
  constexpr std::int64_t a_day = 86'400;
  const std::string value = headers.get("retry-after");
  std::optional<std::int64_t> seconds = parse_integer(value);
  if (std::tm date{}; ::strptime(value.c_str(), "%a, %d %b %Y %H:%M:%S GMT", &date) != nullptr)
    seconds = ::timegm(&date) - now.time_since_epoch() / 1s;
  if (!seconds) return std::nullopt;
  return std::chrono::seconds(std::clamp<std::int64_t>(*seconds, 0, a_day));
}

Result<std::string> WebReply::next_page(std::string_view target) const {
  for (const std::string& header : headers.all("link")) {
    for (const std::string_view link : split(header, '<')) {
      const auto halves = cut(link, '>');
      if (!halves || !has_relation_next(halves->second)) continue;
      TRY_LET(resolved, resolve_reference(fmt::format("http://any{}", target), halves->first));
      return unescaped(resolved.encoded_target());
    }
  }
  return std::string();
}

Task<Result<WebReply>> get_from_web(WebDial dial, WebRequest request) {
  CO_TRY_LET(place, HookUrl::parse(request.url, "a URL to fetch"));
  for (int redirects = 0; redirects <= most_redirects; ++redirects) {
    CO_TRY_LET(reply, co_await with_timeout(patience, get_once(dial, place, request)));
    if (reply.status / 100 != 3 || reply.headers.get("location").empty()) co_return std::move(reply);
    CO_TRY_LET(next, redirected(place, reply.headers.get("location")));
    if (authority_of(next) != authority_of(place)) {
      std::erase_if(request.headers, [](const auto& header) { return header.first == "authorization"; });
      request.body.clear();
    }
    place = std::move(next);
  }
  co_return fail(Code::failed, "it redirects more than {} times", most_redirects);
}

std::string basic_authorization(std::string_view username, std::string_view password) {
  return "Basic " + to_base64(fmt::format("{}:{}", username, password));
}

}  // namespace drover
