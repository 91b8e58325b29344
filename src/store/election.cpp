#include "store/election.hpp"

#include "base/waiting.hpp"

namespace drover {
namespace {

constexpr std::string_view leader_key = "/drover/leader";
constexpr Duration lease_length = 3s;
constexpr Duration renewal_period = 500ms;

}  // namespace

json::object Election::fence() const { return etcd::was_written_at(leader_key, term_); }

Task<Result<json::object>> Election::bid() {
  CO_TRY_LET(granted, co_await etcd_.call("lease/grant", {{"TTL", lease_length / 1s}}));
  lease_ = etcd::number(Peek(granted)["ID"]);
  json::object body;
  array_at(body, "compare").push_back(etcd::was_written_at(leader_key, 0));
  array_at(body, "success") = {etcd::put(leader_key, address_, lease_), etcd::get(leader_key)};
  array_at(body, "failure") = {etcd::get(leader_key), etcd::get(leader_key)};
  co_return co_await etcd_.call("kv/txn", std::move(body));
}

Task<Result<std::optional<Election::Leader>>> Election::campaign() {
  const Duration began = loop_.uptime();
  json::object look;
  array_at(look, "success").push_back(etcd::get(leader_key));
  CO_TRY_LET(reply, co_await etcd_.call("kv/txn", std::move(look), lease_length));
  std::vector<Peek> holder = etcd::found(reply, 0);
  if (holder.empty()) {
    CO_TRY_LET(outcome, co_await bid());
    reply = std::move(outcome);
    holder = etcd::found(reply, 1);
  }
  if (holder.empty()) co_return fail(Code::unavailable, "etcd has not said who leads");
  const std::int64_t term = etcd::number(holder[0]["mod_revision"]);
  if (lease_ == 0 || etcd::number(holder[0]["lease"]) != lease_)
    co_return Leader{etcd::bytes(holder[0]["value"]), term};
  term_ = term;
  leads_until_ = began + lease_length;
  co_return std::nullopt;
}

Task<Result<std::optional<Election::Leader>>> Election::look() {
  json::object body;
  array_at(body, "success").push_back(etcd::get(leader_key));
  CO_TRY_LET(reply, co_await etcd_.call("kv/txn", std::move(body), lease_length));
  const std::vector<Peek> holder = etcd::found(reply, 0);
  if (holder.empty()) co_return std::nullopt;
  co_return Leader{etcd::bytes(holder[0]["value"]), etcd::number(holder[0]["mod_revision"])};
}

Task<Error> Election::hold() {
  while (true) {
    const Duration asked = loop_.uptime();
    const Result<json::object> reply =
        co_await etcd_.call("lease/keepalive", {{"ID", std::to_string(lease_)}}, lease_length);
    if (!reply || etcd::number(Peek(*reply)["result"]["TTL"]) <= 0) {
      leads_until_ = {};
      co_return reply ? Error{Code::unavailable, "its lease in etcd has run out"} : reply.error();
    }
    leads_until_ = asked + lease_length;
    co_await sleep(renewal_period);
  }
}

Task<Result<>> Election::unseat_all_but(EtcdClient& etcd, std::string address) {
  json::object body;
  array_at(body, "compare").push_back(etcd::has_value(leader_key, address));
  array_at(body, "failure").push_back(etcd::erase(leader_key));
  CO_TRY(co_await etcd.call("kv/txn", std::move(body)));
  co_return {};
}

Task<> Election::resign() {
  leads_until_ = {};
  // If this fails, the lease runs out by itself.
  if (lease_ != 0) (void)co_await etcd_.call("lease/revoke", {{"ID", std::to_string(lease_)}}, 600ms);
}

}  // namespace drover
