#include "cli/daemon/simulated_nodes.hpp"

#include <deque>

#include "agent/runtime/simulated/simulated_gpus.hpp"
#include "agent/runtime/simulated/simulated_runtime.hpp"

namespace drover {

SimulatedNodes::SimulatedNodes(std::int64_t count, bool has_network, Strings gpus, Agent::Dialer dial)
    : thread_([this, count, has_network, gpus = std::move(gpus), dial = std::move(dial)] {
        loop_.run(run(count, has_network, gpus, dial));
      }) {}

SimulatedNodes::~SimulatedNodes() {
  loop_.post([this] {
    is_stopping_ = true;
    stopping_.notify();
  });
  thread_.join();
}

std::string SimulatedNodes::name(std::int64_t number) { return fmt::format("sim-{:04}", number); }

Task<> SimulatedNodes::run(std::int64_t count, bool has_network, Strings gpus, Agent::Dialer dial) {
  std::deque<SimulatedRuntime> runtimes;
  std::deque<Agent> agents;
  const auto bundles = std::make_shared<BundleCache>();
  for (std::int64_t number = 1; number <= count; ++number) {
    AgentSettings settings{.node = name(number),
                           .labels = {{std::string(simulated_label), "true"}},
                           .settle_time = 0s,
                           .listing_period = 24h,
                           .bundles = bundles};
    if (has_network) settings.make_network = SimulatedNetwork::make;
    agents.emplace_back(loop_, runtimes.emplace_back(loop_, SimulatedGpus::facts_of(gpus, number, settings.node)),
                        settings, dial);
  }
  while (!is_stopping_) co_await stopping_.wait();
}

}  // namespace drover
