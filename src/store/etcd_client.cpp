#include "store/etcd_client.hpp"

#include "base/encoding.hpp"
#include "base/relay.hpp"
#include "base/waiting.hpp"

namespace drover {
namespace {

constexpr std::size_t largest_etcd_reply = 1U << 30U;
constexpr std::size_t most_idle_connections = 4;
constexpr const char* etcd_denial = "permission denied";

json::object key_range(std::string_view key, std::string_view end) {
  json::object range{{"key", to_base64(key)}};
  if (!end.empty()) range["range_end"] = to_base64(end);
  return range;
}

json::object operation(std::string_view name, json::object request) {
  json::object wrapped;
  wrapped[name] = std::move(request);
  return wrapped;
}

HttpRequest gateway_request(const std::string& method, const json::object& body) {
  return {"POST", "/v3/" + method, {}, {{"content-type", "application/json"}}, to_json(body)};
}

/// etcd's refusals share their statuses with other errors, and its own client also tells them by their words.
bool etcd_says(std::string_view message, std::string_view words) { return message.find(words) != message.npos; }

/// `expired` if a fresh token may mend it, and `unauthorized` if only an admin can.
std::optional<Error> as_login_refusal(const std::string& message) {
  // Under client certificates, a request with no token is taken for the gateway's own, and is denied.
  for (const char* words : {"user name is empty", "invalid auth token", "revision of auth store is old", etcd_denial}) {
    if (etcd_says(message, words)) return Error{Code::expired, message};
  }
  if (etcd_says(message, "CommonName of client"))
    return Error{Code::unauthorized,
                 "with auth on, it refuses a client certificate that has a common name (CN); give --etcd-cert one "
                 "without, and the user in --etcd-login"};
  if (etcd_says(message, "authentication failed"))
    return Error{Code::unauthorized, "it refuses the user or the password in --etcd-login"};
  return std::nullopt;
}

}  // namespace

void EtcdClient::use(std::vector<Endpoint> members, Tls tls) {
  settings_.members = std::move(members);
  settings_.tls = std::move(tls);
  current_ = 0;
  idle_.clear();
}

Task<Result<json::object>> EtcdClient::call_logged_in(Endpoint member, HttpRequest request) {
  const auto with_token = [&] {
    HttpRequest signed_request = request;
    if (!token_.empty()) signed_request.headers.emplace_back("authorization", token_);
    return call_member(member, std::move(signed_request));
  };
  Result<json::object> reply = co_await with_token();
  if (reply || reply.error().code != Code::expired) co_return reply;
  if (!settings_.login)
    co_return fail(Code::unauthorized, "it has auth on; name a file that holds USER:PASSWORD with --etcd-login");
  const json::object login{{"name", settings_.login->user}, {"password", settings_.login->password}};
  CO_TRY_LET(granted, co_await call_member(member, gateway_request("auth/authenticate", login)));
  token_ = Peek(granted)["token"].text();
  reply = co_await with_token();
  if (reply || reply.error().code != Code::expired) co_return reply;
  if (etcd_says(reply.error().message, etcd_denial))
    co_return fail(Code::unauthorized,
                   "it denies this to the user in --etcd-login, whose role needs readwrite on the prefix /drover/");
  // A member that lags may not know the new token yet.
  co_return fail(Code::unavailable, "{}", reply.error().message);
}

Task<Result<json::object>> EtcdClient::call_member(Endpoint member, HttpRequest request) {
  StreamPtr connection;
  if (!idle_.empty() && is_current(member)) {
    connection = std::move(idle_.back());
    idle_.pop_back();
  } else {
    CO_TRY_LET(fresh, co_await (settings_.tls ? settings_.tls->connect(member) : connect_to(member)));
    connection = std::move(fresh);
  }
  request.headers.emplace_back("host", member.text());
  CO_TRY_LET(response, co_await send_request(borrow(*connection), std::move(request)));
  CO_TRY_LET(text, co_await read_to_end(*response.stream, largest_etcd_reply));
  if (is_current(member) && idle_.size() < most_idle_connections) idle_.push_back(std::move(connection));
  Result<json::object> reply = parse_json_object(text);
  if (const std::optional<Error> refusal = reply ? std::nullopt : as_login_refusal(text)) co_return Failure(*refusal);
  if (!reply)
    co_return fail(response.status < 500 ? Code::failed : Code::unavailable, "it answers {} with {}, as no etcd would",
                   response.status, quote(trim(text)));
  // A streaming call tells of its failure inside a 200.
  const Peek fault = Peek(*reply)["error"]["message"].exists() ? Peek(*reply)["error"] : Peek(*reply);
  if (response.status == 200 && !fault["message"].exists()) co_return reply;
  if (const std::optional<Error> refusal = as_login_refusal(fault["message"].text())) co_return Failure(*refusal);
  // A member with no vote refuses what another member will do.
  const bool is_lasting = response.status >= 400 && response.status < 500 && response.status != 408 &&
                          response.status != 429 && !etcd_says(fault["message"].text(), "not supported for learner");
  co_return fail(is_lasting ? Code::conflict : Code::unavailable, "{}", fault["message"].text());
}

Task<Result<json::object>> EtcdClient::call(std::string method, json::object body, Duration patience) {
  const Loop& loop = co_await CurrentLoop();
  const Duration deadline = loop.uptime() + patience;
  const HttpRequest request = gateway_request(method, body);
  for (std::size_t tries = 1;; ++tries) {
    const Endpoint member = settings_.members[current_];
    Result<json::object> reply = co_await with_timeout(patience / 3, call_logged_in(member, request));
    if (reply) co_return reply;
    Failure failure = while_doing("etcd at " + member.text(), reply.error());
    if (reply.error().code == Code::conflict || reply.error().code == Code::unauthorized) co_return failure;
    if (is_current(member)) {
      current_ = (current_ + 1) % settings_.members.size();
      idle_.clear();
    }
    const bool has_gone_round = tries % settings_.members.size() == 0;
    if (loop.uptime() >= deadline || (has_gone_round && reply.error().code == Code::forbidden)) co_return failure;
    if (has_gone_round) co_await sleep(100ms);
  }
}

namespace etcd {

json::object put(std::string_view key, std::string_view value, std::int64_t lease) {
  return operation("request_put",
                   {{"key", to_base64(key)}, {"value", to_base64(value)}, {"lease", std::to_string(lease)}});
}

json::object get(std::string_view key, std::string_view end) { return operation("request_range", key_range(key, end)); }

json::object erase(std::string_view key, std::string_view end) {
  return operation("request_delete_range", key_range(key, end));
}

json::object has_value(std::string_view key, std::string_view value) {
  return {{"key", to_base64(key)}, {"target", "VALUE"}, {"value", to_base64(value)}};
}

json::object was_written_at(std::string_view key, std::int64_t revision) {
  return {{"key", to_base64(key)}, {"target", "MOD"}, {"mod_revision", std::to_string(revision)}};
}

std::int64_t number(Peek field) { return parse_integer(field.text()).value_or(0); }
std::string bytes(Peek field) { return from_base64(field.text()).value_or(""); }

std::vector<Peek> found(const json::object& reply, std::size_t index) {
  const std::vector<Peek> responses = Peek(reply)["responses"].items();
  return index < responses.size() ? responses[index]["response_range"]["kvs"].items() : std::vector<Peek>();
}

}  // namespace etcd

}  // namespace drover
