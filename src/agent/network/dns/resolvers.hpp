#pragma once

#include "agent/network/topology.hpp"
#include "io/daemon.hpp"

namespace drover {

/// Keeps a dnsmasq for each view, since one cannot give different answers to different clients.
class Resolvers {
 public:
  /// Each has a folder of its own in `folder`.
  explicit Resolvers(std::string folder) : folder_(std::move(folder)) {}

  /// Starts those that are missing, and has the others read what has changed. Gives their ports, by view.
  Task<Result<NameMap<std::int64_t>>> update(const Topology& topology);
  /// Ends all but these, and up to `spares` others. Call it once nothing is sent to the others.
  void keep_only(const NameMap<std::int64_t>& views, std::int64_t spares = 0);
  /// By view, with those that an earlier agent started.
  NameMap<std::int64_t> known_ports() const;
  std::vector<int> pids() const;

 private:
  std::string path(std::string_view view, std::string_view file) const {
    return fmt::format("{}/{}/{}", folder_, view, file);
  }
  Daemon daemon_of(std::string_view view) const { return Daemon(path(view, "dnsmasq.pid")); }

  std::string folder_;
};

}  // namespace drover
