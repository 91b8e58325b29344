#include "store/etcd_client.hpp"

#include "base/encoding.hpp"
#include "base/relay.hpp"
#include "base/waiting.hpp"

namespace drover {
namespace {

constexpr std::size_t largest_etcd_reply = 1U << 30U;
constexpr std::size_t most_idle_connections = 4;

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

}  // namespace

Task<Result<json::object>> EtcdClient::call_member(std::size_t member, HttpRequest request) {
  const Endpoint& address = settings_.members[member];
  StreamPtr connection;
  if (!idle_.empty() && member == current_) {
    connection = std::move(idle_.back());
    idle_.pop_back();
  } else {
    CO_TRY_LET(fresh, co_await (settings_.tls ? settings_.tls->connect(address) : connect_to(address)));
    connection = std::move(fresh);
  }
  request.headers.emplace_back("host", address.text());
  CO_TRY_LET(response, co_await send_request(borrow(*connection), std::move(request)));
  CO_TRY_LET(text, co_await read_to_end(*response.stream, largest_etcd_reply));
  if (member == current_ && idle_.size() < most_idle_connections) idle_.push_back(std::move(connection));
  Result<json::object> reply = parse_json_object(text);
  if (!reply)
    co_return fail(response.status < 500 ? Code::failed : Code::unavailable, "it answers {} with {}, as no etcd would",
                   response.status, quote(trim(text)));
  // A streaming call tells of its failure inside a 200.
  const Peek fault = Peek(*reply)["error"]["message"].exists() ? Peek(*reply)["error"] : Peek(*reply);
  if (response.status == 200 && !fault["message"].exists()) co_return reply;
  const bool is_lasting =
      response.status >= 400 && response.status < 500 && response.status != 408 && response.status != 429;
  co_return fail(is_lasting ? Code::conflict : Code::unavailable, "{}", fault["message"].text());
}

Task<Result<json::object>> EtcdClient::call(std::string method, json::object body, Duration patience) {
  const Loop& loop = co_await CurrentLoop();
  const Duration deadline = loop.uptime() + patience;
  const HttpRequest request{"POST", "/v3/" + method, {}, {{"content-type", "application/json"}}, to_json(body)};
  for (std::size_t tries = 1;; ++tries) {
    const std::size_t member = current_;
    Result<json::object> reply = co_await with_timeout(patience / 3, call_member(member, request));
    if (reply) co_return reply;
    Failure failure = while_doing("etcd at " + settings_.members[member].text(), reply.error());
    if (reply.error().code == Code::conflict) co_return failure;
    if (member == current_) {
      current_ = (member + 1) % settings_.members.size();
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
