// `drover join --simulate`: many simulated nodes, each with a certificate and a connection of its own.

#include <deque>

#include "agent/agent.hpp"
#include "agent/runtime/simulated/simulated_gpus.hpp"
#include "agent/runtime/simulated/simulated_runtime.hpp"
#include "api/common/status.hpp"
#include "base/log.hpp"
#include "base/random.hpp"
#include "cli/client/client.hpp"
#include "cli/commands.hpp"
#include "cli/daemon/directory_skimming.hpp"
#include "io/process.hpp"
#include "model/token.hpp"

namespace drover {
namespace {

constexpr const char* nodes_path = "/apis/drover.dev/v1/";

AgentSettings settings_for(std::string name, std::shared_ptr<BundleCache> bundles, bool has_network) {
  AgentSettings settings{.node = std::move(name),
                         .labels = {{std::string(simulated_label), "true"}},
                         .sends_heartbeats = true,
                         .settle_time = 0s,
                         .listing_period = 24h,
                         .bundles = std::move(bundles)};
  if (has_network) settings.make_network = SimulatedNetwork::make;
  return settings;
}

class Guest {
 public:
  Guest(Loop& loop, AgentSettings settings, Remote transport, GpuFacts gpus, DirectorySkimmer& skimmer)
      : client_(std::move(transport), "", ""),
        skimmer_(skimmer),
        runtime_(loop, std::move(gpus)),
        agent_(std::in_place, loop, runtime_, std::move(settings), [this] { return dial(); }) {}

  /// A simulated node's key is not saved, so the node could never come back and must leave.
  Task<Result<json::object>> leave() {
    agent_.reset();
    return with_timeout(15s, client_.call({"POST", std::string(nodes_path) + "leave"}));
  }

 private:
  Task<Result<StreamPtr>> dial() {
    CO_TRY_LET(server, co_await client_.open(
                           {"POST", std::string(nodes_path) + "agent", {}, upgrade_headers(wire::agent_protocol)}));
    co_return skimmer_.skim(std::move(server));
  }

  Client client_;
  DirectorySkimmer& skimmer_;
  SimulatedRuntime runtime_;
  std::optional<Agent> agent_;
};

Exit gather(std::deque<Guest>& guests, DirectorySkimmer& skimmer, const JoinOptions& options,
            const std::string& token) {
  Loop& loop = co_await CurrentLoop();
  CO_TRY_LET(text, TokenText::parse(token));
  CO_TRY_LET(by_token, Client::remote(options.servers, token, ""));
  const std::string stem = "sim-" + Random::from_system().name_suffix();
  const auto bundles = std::make_shared<BundleCache>();
  // All get their certificates first, or each would wait while those before it are told of the last.
  std::vector<std::pair<std::string, Remote>> admitted;
  for (std::int64_t number = 1; number <= options.simulate; ++number) {
    const std::string name = fmt::format("{}-{:04}", stem, number);
    const std::string key = make_private_key();
    CO_TRY_LET(reply, co_await by_token->send("POST", std::string(nodes_path) + "join",
                                              {{"name", name}, {"publicKey", public_key_of(key).value()}}));
    CO_TRY_LET(transport, Remote::to(options.servers, text.pin, {Peek(reply)["certificate"].text(), key}));
    admitted.emplace_back(name, std::move(transport));
  }
  for (auto& [name, transport] : admitted) {
    guests.emplace_back(loop, settings_for(name, bundles, options.simulates_network), std::move(transport),
                        SimulatedGpus::facts_of(options.simulated_gpus, std::ssize(guests) + 1, name), skimmer);
    co_await sleep(1ms);
  }
  log::info("{} have joined the cluster at {}", counted(options.simulate, "simulated node"), options.servers);
  co_await forever();
  co_return exit_code::done;
}

}  // namespace

Exit run_simulated_join(JoinOptions options) {
  Signals stop = prepare_to_serve(co_await CurrentLoop(), options.service);
  CO_TRY_LET(token, token_from(options.token));
  if (token.empty()) co_return fail(Code::bad_request, "give --token, from: drover token create --role node");
  DirectorySkimmer skimmer;
  std::deque<Guest> guests;
  const Result<int> outcome = co_await race(until_stopped(stop), gather(guests, skimmer, options, token));
  for (Guest& guest : guests) {
    const Result<json::object> left = co_await guest.leave();
    if (!left && left.error().code != Code::expired)
      co_return while_doing("some simulated nodes stay until drover node remove --force", left.error());
  }
  co_return outcome;
}

}  // namespace drover
