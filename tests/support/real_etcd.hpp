#pragma once

#include "io/child.hpp"
#include "io/event_loop.hpp"
#include "io/socket.hpp"
#include "store/etcd_store.hpp"
#include "support/expect.hpp"

namespace drover {

/// Debian's etcd on loopback, for as long as this lives. A test fails if it is not installed.
class RealEtcd {
 public:
  RealEtcd(EventLoop& loop, const std::string& folder);

  EtcdSettings settings() const { return {{{"127.0.0.1", port_}}, std::nullopt, 50ms, 200ms}; }

 private:
  std::uint16_t port_ = 0;
  Scope process_;
};

/// One server's hold on that etcd.
struct EtcdServer {
  EtcdServer(EventLoop& its_loop, EtcdSettings settings)
      : loop(its_loop),
        client(std::move(settings)),
        election(loop, client, "here"),
        store(loop, client, election),
        holding(loop) {}

  /// It must be free.
  void take_lead();
  void resign();

  EventLoop& loop;
  EtcdClient client;
  Election election;
  EtcdStore store;
  Scope holding;
};

}  // namespace drover
