#pragma once

#include "io/http.hpp"
#include "io/tls.hpp"

namespace drover {

/// Some servers of one cluster, any of which will do. It stays with the one that last answered.
class Remote {
 public:
  /// `servers` is `HOST:PORT`, or several with commas between.
  static Result<Remote> to(std::string_view servers, std::string pin, Credential own = {});

  /// An error from this means that nothing was sent.
  Task<Result<StreamPtr>> connect();
  /// The next `connect` begins with another.
  void try_next_server() { current_ = (current_ + 1) % servers_.size(); }
  const Endpoint& current() const { return servers_[current_]; }
  std::size_t size() const { return servers_.size(); }

 private:
  std::vector<Endpoint> servers_;
  Tls tls_;
  std::size_t current_ = 0;
};

}  // namespace drover
