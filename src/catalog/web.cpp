#include "catalog/web.hpp"

#include "base/encoding.hpp"
#include "base/waiting.hpp"
#include "io/endpoint.hpp"

namespace drover::catalog {
namespace {

constexpr int most_redirects = 5;
constexpr Duration patience = 30s;

std::string authority_of(const HookUrl& url) {
  const std::string whole = Endpoint{url.host, url.port}.text();
  return url.port == (url.uses_tls ? 443 : 80) ? whole.substr(0, whole.rfind(':')) : whole;
}

Task<Result<WebReply>> get_once(Destination url, Pairs headers, std::size_t limit) {
  CO_TRY_LET(connection, co_await dial(url));
  headers.insert(headers.end(), {{"host", authority_of(url)}, {"user-agent", "drover"}, {"connection", "close"}});
  CO_TRY_LET(response, co_await send_request(std::move(connection), {"GET", url.target, {}, std::move(headers)}));
  CO_TRY_LET(body, response.status == 200 ? co_await read_to_end(*response.stream, limit) : "");
  co_return WebReply{response.status, std::move(response.headers), std::move(body)};
}

Result<HookUrl> redirected(const HookUrl& from, const std::string& location) {
  const std::string origin = fmt::format("{}://{}", from.uses_tls ? "https" : "http", authority_of(from));
  const std::string_view path = split(from.target, '?').front();
  const std::string start = location.find("://") < location.find('?') ? ""
                            : location.starts_with('/')               ? origin
                                                        : origin + std::string(path.substr(0, path.rfind('/') + 1));
  TRY_LET(to, HookUrl::parse(start + location, "a URL to be sent on to"));
  if (from.uses_tls && !to.uses_tls) return fail(Code::forbidden, "it redirects from https to http");
  return to;
}

}  // namespace

Result<std::string> WebReply::accepted() && {
  if (status == 200) return std::move(body);
  const bool is_refusal = status == 401 || status == 403;
  return fail(status == 404 ? Code::not_found
              : is_refusal  ? Code::forbidden
                            : Code::failed,
              "it answered {}{}", status, is_refusal ? "; it needs a login, or another one" : "");
}

Task<Result<WebReply>> get_from_web(std::string url, AddressGuard guard, Pairs headers, std::size_t limit) {
  CO_TRY_LET(place, HookUrl::parse(url, "a URL to fetch"));
  for (int redirects = 0; redirects <= most_redirects; ++redirects) {
    CO_TRY_LET(reply, co_await with_timeout(patience, get_once({place, guard}, headers, limit)));
    if (reply.status / 100 != 3 || reply.headers.get("location").empty()) co_return std::move(reply);
    CO_TRY_LET(next, redirected(place, reply.headers.get("location")));
    if (authority_of(next) != authority_of(place))
      std::erase_if(headers, [](const auto& header) { return header.first == "authorization"; });
    place = std::move(next);
  }
  co_return fail(Code::failed, "it redirects more than {} times", most_redirects);
}

std::string basic_authorization(std::string_view username, std::string_view password) {
  return "Basic " + to_base64(fmt::format("{}:{}", username, password));
}

}  // namespace drover::catalog
