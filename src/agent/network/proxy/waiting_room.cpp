#include "agent/network/proxy/waiting_room.hpp"

#include <unistd.h>

#include "agent/network/proxy/proxy_config.hpp"

namespace drover {
namespace {

/// HAProxy's own timeout ends a wait sooner.
constexpr Duration longest_hold = 5s;

/// A SOCKS 4 request has a version, a command and a port, and then the address.
Task<Result<Ipv4>> read_destination(Stream& proxy) {
  constexpr std::size_t start = 4;
  constexpr std::size_t end = 8;
  std::string request;
  while (request.size() < end) {
    CO_TRY_LET(more, co_await proxy.read());
    if (more.empty()) co_return fail(Code::bad_request, "the request is not whole");
    request += more;
  }
  Ipv4 address;
  for (const unsigned char byte : request.substr(start, end - start)) address.bits = address.bits << 8U | byte;
  co_return address;
}

}  // namespace

Result<> WaitingRoom::update(const Topology& topology) {
  const auto before = std::exchange(served_since_, {});
  for (const auto& [key, service] : topology.directory.services) {
    if (!service->waits || service->spec.routes.empty()) continue;
    std::optional<Duration>& since = served_since_[service->address];
    const std::optional<Duration>* known = lookup(before, service->address);
    if (!topology.endpoints_of(*service).empty())
      since = known == nullptr ? loop_.uptime() : known->value_or(loop_.uptime());
  }
  updated_.notify();
  if (listener_ || served_since_.empty()) return {};
  TRY_LET(listener, Listener::open(loop_, socket_path_));
  if (::chown(socket_path_.c_str(), proxy_user, proxy_user) != 0)
    return system_failure("cannot give the proxy " + socket_path_);
  listener_ = std::move(listener);
  tasks_.spawn(listener_->serve_each([this](StreamPtr proxy) { return hold(std::move(proxy)); }));
  return {};
}

Task<> WaitingRoom::until_served(Ipv4 service) {
  const auto served_since = [&] {
    const std::optional<Duration>* known = lookup(served_since_, service);
    return known == nullptr ? std::nullopt : *known;
  };
  // A replica with no readiness probe is led to before it listens. The longer that takes, the rarer are the tries.
  if (const std::optional<Duration> since = served_since())
    co_return co_await sleep(1ms + (loop_.uptime() - *since) / 8);
  while (!served_since()) co_await updated_.wait();
}

Task<> WaitingRoom::hold(StreamPtr proxy) {
  const Result<Ipv4> service = co_await with_timeout(longest_hold, read_destination(*proxy));
  if (!service) co_return;
  ++arrivals_;
  arrived_.notify();
  co_await first_of(until_served(*service), first_of(drain(*proxy), sleep(longest_hold)));
}

}  // namespace drover
