#pragma once

#include "base/json.hpp"
#include "io/http.hpp"
#include "io/tls.hpp"

namespace drover {

struct EtcdLogin {
  std::string user;
  std::string password;
};

struct EtcdSettings {
  std::vector<Endpoint> members;
  std::optional<Tls> tls;
  /// How often the log is folded into the records, and how much history is kept.
  Duration fold_period = 2s;
  Duration history = 30s;
  /// Used once etcd asks for a user, so its auth can be turned on while servers run.
  std::optional<EtcdLogin> login;
};

/// Calls to etcd's JSON gateway. It stays with the member that last answered.
class EtcdClient {
 public:
  explicit EtcdClient(EtcdSettings settings) : settings_(std::move(settings)) {}

  const EtcdSettings& settings() const { return settings_; }
  /// For an etcd whose members or authorities have changed. Calls that are under way go on with the new ones.
  void use(std::vector<Endpoint> members, Tls tls);

  /// Tries the members in turn for as long as `patience` lasts, so the call must be safe to repeat.
  /// After an `unavailable` error it may or may not have taken effect. `unauthorized` means that etcd refuses this
  /// server's login or certificate, which no further try will mend.
  Task<Result<json::object>> call(std::string method, json::object body, Duration patience = 5s);

 private:
  /// Logs in and repeats the request if etcd asks for a token, or for a newer one.
  Task<Result<json::object>> call_logged_in(Endpoint member, HttpRequest request);
  Task<Result<json::object>> call_member(Endpoint member, HttpRequest request);
  bool is_current(const Endpoint& member) const { return member.text() == settings_.members[current_].text(); }

  EtcdSettings settings_;
  std::string token_;
  std::size_t current_ = 0;
  /// Idle connections to the current member.
  std::vector<StreamPtr> idle_;
};

/// The pieces of etcd's requests. The gateway wants bytes in base64, and writes 64-bit numbers as strings.
namespace etcd {

json::object put(std::string_view key, std::string_view value, std::int64_t lease = 0);
/// With an `end`, `get` and `erase` cover all keys from `key` up to `end`.
json::object get(std::string_view key, std::string_view end = {});
json::object erase(std::string_view key, std::string_view end = {});

json::object has_value(std::string_view key, std::string_view value);
/// A condition on the key's last write. Revision 0 means that the key does not exist.
json::object was_written_at(std::string_view key, std::int64_t revision);

std::int64_t number(Peek field);
std::string bytes(Peek field);
/// The keys that the operation at `index` of a transaction has read.
std::vector<Peek> found(const json::object& reply, std::size_t index);

}  // namespace etcd

}  // namespace drover
