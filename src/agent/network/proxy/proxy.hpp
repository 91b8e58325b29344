#pragma once

#include "agent/network/proxy/proxy_config.hpp"
#include "agent/network/proxy/waiting_room.hpp"
#include "io/daemon.hpp"

namespace drover {

/// Keeps HAProxy running with the routes of a directory, for as long as there are any.
class Proxy {
 public:
  /// Its files go into `folder`.
  explicit Proxy(std::string folder, const WaitingRoom* waiting = nullptr)
      : folder_(std::move(folder)), waiting_(waiting), haproxy_(folder_ + "/haproxy.pid") {}

  /// Gives warnings. After an error, what ran before runs on.
  Task<Result<Strings>> update(const wire::Directory& directory);
  /// HAProxy takes no more connections, and ends with its last.
  void retire();
  /// At once, with those that a reload has left to finish.
  void kill();
  /// They start from 0 with each reload.
  Task<Result<ProxyCounts>> count_requests();
  std::optional<int> pid() const { return haproxy_.pid(); }

 private:
  std::string path(std::string_view file) const { return fmt::format("{}/{}", folder_, file); }
  /// The name follows from the contents, so the configuration changes when those do.
  Result<std::string> keep_file(std::string_view contents);
  Result<> list_certificates(const NameMap<std::string>& by_host, ProxyHost& host);
  Task<Result<>> check(std::string config);
  Task<Result<>> load(std::string config);

  std::string folder_;
  const WaitingRoom* waiting_;
  Daemon haproxy_;
  std::set<std::string> files_in_use_;
  /// The files of the certificates that HAProxy has refused.
  std::set<std::string> refused_;
  /// The last counts, and the uptime until which they serve, since many may be waiting for a request.
  ProxyCounts counts_;
  Duration counts_expire_{};
  std::int64_t arrivals_counted_ = 0;
};

}  // namespace drover
