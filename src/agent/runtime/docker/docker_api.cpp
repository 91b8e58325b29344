#include "agent/runtime/docker/docker_api.hpp"

#include <algorithm>

#include "io/socket.hpp"

namespace drover {
namespace {

// The numbers after "1.".
constexpr std::int64_t oldest_api = 41;
constexpr std::int64_t newest_api = 51;
constexpr std::size_t largest_reply = 256U << 20U;

Task<Failure> refusal_of(HttpResponse& response) {
  const std::string text = (co_await read_to_end(*response.stream, 1U << 20U)).value_or("");
  const std::string words = Peek(parse_json(text).value_or(nullptr))["message"].text();
  const Code code = response.status == 404 ? Code::not_found : Code::failed;
  co_return fail(response.status == 409 ? Code::conflict : code, "{}", trim(words.empty() ? text : words));
}

}  // namespace

DockerApi::DockerApi(const std::string& socket_path) : dial_([socket_path] { return connect_unix(socket_path); }) {}

Task<Result<StreamPtr>> DockerApi::connect() {
  Result<StreamPtr> connection = co_await dial_();
  if (!connection) co_return while_doing("the Docker Engine does not answer", connection.error());
  co_return connection;
}

Task<Result<HttpResponse>> DockerApi::send(HttpRequest request) {
  CO_TRY_LET(connection, co_await connect());
  CO_TRY_LET(response, co_await send_request(std::move(connection), std::move(request)));
  if (response.status >= 400) co_return co_await refusal_of(response);
  co_return std::move(response);
}

Task<Result<>> DockerApi::negotiate() {
  CO_TRY_LET(response, co_await with_timeout(10s, send({.path = "/_ping"})));
  const std::string version = response.headers.get("api-version");
  const std::int64_t minor = version.starts_with("1.") ? parse_integer(version.substr(2)).value_or(0) : 0;
  if (minor < oldest_api)
    co_return fail(Code::failed, "the engine's API version is {}, and 1.{} or newer is needed", quote(version),
                   oldest_api);
  version_ = std::min(minor, newest_api);
  co_return {};
}

Task<Result<>> DockerApi::ping() {
  CO_TRY(co_await send({.path = "/_ping"}));
  co_return {};
}

Task<Result<StreamPtr>> DockerApi::open(HttpRequest request) {
  if (version_ == 0) CO_TRY(co_await negotiate());
  request.path.insert(0, fmt::format("/v1.{}", version_));
  CO_TRY_LET(response, co_await send(std::move(request)));
  co_return std::move(response.stream);
}

Task<Result<json::value>> DockerApi::call_without_limit(HttpRequest request) {
  CO_TRY_LET(stream, co_await open(std::move(request)));
  CO_TRY_LET(text, co_await read_to_end(*stream, largest_reply));
  co_return text.empty() ? json::value() : parse_json(text);
}

Task<Result<json::value>> DockerApi::call(HttpRequest request, Duration limit) {
  return with_timeout(limit, call_without_limit(std::move(request)));
}

HttpRequest json_request(std::string method, std::string path, const json::object& body) {
  return {std::move(method), std::move(path), {}, {{"content-type", "application/json"}}, to_json(body)};
}

Task<Result<>> DockerApi::command(HttpRequest request) {
  CO_TRY(co_await call(std::move(request)));
  co_return {};
}

Task<Result<>> DockerApi::command_unless_gone(HttpRequest request, Duration limit) {
  const Result<json::value> reply = co_await call(std::move(request), limit);
  if (!reply && reply.error().code != Code::not_found) co_return Failure(reply.error());
  co_return {};
}

std::string container_path(std::string_view id, std::string_view action) {
  return fmt::format("/containers/{}{}", escape_segment(id), action);
}

std::string network_path(std::string_view name) { return "/networks/" + escape_segment(name); }

std::string label_filter(const NameMap<std::string>& having) {
  json::array pairs;
  for (const auto& [key, value] : having) pairs.emplace_back(fmt::format("{}={}", key, value));
  return to_json(json::object{{"label", pairs}});
}

}  // namespace drover
