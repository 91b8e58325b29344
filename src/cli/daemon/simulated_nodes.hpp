#pragma once

#include <thread>

#include "agent/agent.hpp"
#include "io/event_loop.hpp"

namespace drover {

/// The real agent, many times over, on simulated runtimes. They run on a thread of their own, as they would run on
/// other machines, so that they take no time from the server's.
class SimulatedNodes {
 public:
  /// `gpus` are the values of `--simulate-gpus`. `dial` is called on that thread.
  SimulatedNodes(std::int64_t count, bool has_network, Strings gpus, Agent::Dialer dial);
  ~SimulatedNodes();

  /// Counted from 1.
  static std::string name(std::int64_t number);

 private:
  Task<> run(std::int64_t count, bool has_network, Strings gpus, Agent::Dialer dial);

  EventLoop loop_;
  bool is_stopping_ = false;
  Signal stopping_;
  std::thread thread_;
};

}  // namespace drover
