#pragma once

#include "agent/network/topology.hpp"
#include "base/waiting.hpp"
#include "io/socket.hpp"

namespace drover {

/// Holds the proxy's requests for a Service that has no replica to take them, and lets each go the moment that it has.
/// By itself HAProxy would try again only once a second, and tell nobody that a request waits.
///
/// To HAProxy this is a second server of the Service, behind a SOCKS 4 gateway that never answers. Closing the
/// connection sends HAProxy back to the first. So no byte of a request passes through the agent.
class WaitingRoom {
 public:
  WaitingRoom(Loop& loop, std::string socket_path) : loop_(loop), socket_path_(std::move(socket_path)), tasks_(loop) {}

  /// Call it once the packet filter follows the topology.
  Result<> update(const Topology& topology);
  const std::string& socket_path() const { return socket_path_; }
  /// Until a request comes that has to wait.
  Task<> until_arrival() { co_await arrived_.wait(); }
  std::int64_t arrivals() const { return arrivals_; }

 private:
  Task<> hold(StreamPtr proxy);
  Task<> until_served(Ipv4 service);

  Loop& loop_;
  std::string socket_path_;
  /// By the address of each Service that may be at 0: the uptime since which it has had a replica, if it has one.
  std::map<Ipv4, std::optional<Duration>> served_since_;
  std::int64_t arrivals_ = 0;
  Signal arrived_;
  Signal updated_;
  std::unique_ptr<Listener> listener_;
  Scope tasks_;
};

}  // namespace drover
