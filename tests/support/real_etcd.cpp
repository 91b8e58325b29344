#include "support/real_etcd.hpp"

#include "base/waiting.hpp"

namespace drover {
namespace {

Task<Result<>> run_etcd(std::string folder, std::uint16_t port, std::uint16_t peer_port) {
  const std::string url = fmt::format("http://127.0.0.1:{}", port);
  const std::string peer = fmt::format("http://127.0.0.1:{}", peer_port);
  CO_TRY(
      co_await run_program({"etcd", "--data-dir", folder, "--listen-client-urls", url, "--advertise-client-urls", url,
                            "--listen-peer-urls", peer, "--initial-advertise-peer-urls", peer, "--initial-cluster",
                            "default=" + peer, "--heartbeat-interval", "20", "--election-timeout", "200"}));
  co_return {};
}

Task<> to_the_end(Task<Result<>> task) {
  const Result<> outcome = co_await task;
  ADD_FAILURE() << "etcd has ended: " << error_of(outcome);
}

}  // namespace

RealEtcd::RealEtcd(EventLoop& loop, const std::string& folder) : process_(loop) {
  std::uint16_t peer_port = 0;
  {
    const auto for_clients = must(Listener::open_tcp(loop, "127.0.0.1", 0));
    port_ = for_clients->port();
    peer_port = must(Listener::open_tcp(loop, "127.0.0.1", 0))->port();
  }
  process_.spawn(to_the_end(run_etcd(folder, port_, peer_port)));
  EtcdClient client(settings());
  must(loop.run(client.call("kv/range", {{"key", "eA=="}}, 60s)));
}

void EtcdServer::take_lead() {
  if (must(loop.run(election.campaign()))) throw std::runtime_error("another server leads");
  holding.spawn([](Election& held) -> Task<> { co_await held.hold(); }(election));
}

void EtcdServer::resign() {
  holding.cancel();
  loop.run(election.resign());
}

}  // namespace drover
