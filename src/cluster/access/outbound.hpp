#pragma once

#include "base/stream.hpp"
#include "model/hook_url.hpp"
#include "state/state.hpp"

namespace drover {

/// Says which addresses the server may connect to for a URL that a user has named. It is asked of what a name resolves
/// to, so no name gets round it.
class AddressGuard {
 public:
  /// For an admin's URL: only link-local addresses are refused.
  AddressGuard() = default;
  /// For a project's. The server would reach what the project's containers cannot, so the servers' and the nodes' own
  /// ports are refused too, and so are other namespaces' replicas and Services. `state` must outlive the guard.
  AddressGuard(const State& state, std::string_view ns) : state_(&state), ns_(ns) {}
  /// For the URLs in an object, by who wrote it.
  static AddressGuard of(const State& state, const Object& object);

  /// Whatever is not an IP address passes.
  Result<> check(const std::string& address, std::uint16_t port) const;

 private:
  const State* state_ = nullptr;
  std::string ns_;
};

struct Destination : HookUrl {
  AddressGuard guard;
};

/// The addresses of its host that its guard lets through. It fails if there is none.
Task<Result<Strings>> open_addresses_of(const Destination& destination);
Task<Result<StreamPtr>> dial(const Destination& destination);

}  // namespace drover
