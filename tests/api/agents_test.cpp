#include "server/server.hpp"
#include "support/workbench.hpp"

namespace drover {
namespace {

constexpr std::uint8_t report_frame = 2;
constexpr std::uint8_t heartbeat_frame = 4;
constexpr std::string_view last_releases_hello = R"({"protocol":2,"node":"n1","sendsHeartbeats":true})";

std::string current_hello() { return encode(wire::Hello{wire::protocol_version, "n1", true}); }

/// An agent that is played by hand, in the very bytes of its protocol.
class Puppet {
 public:
  Puppet(Workbench& bench, Server& server, std::string_view hello) : bench_(bench) {
    auto [near, far] = make_pipe();
    server.accept_agent(std::move(far));
    stream_ = std::move(near);
    reader_ = std::make_unique<StreamReader>(*stream_);
    send(0, hello);
  }

  void send(std::uint8_t type, std::string_view text) {
    must(bench_.loop.run(stream_->write(encode_frame(type, text))));
  }
  /// Passes over the server's questions to the engine, which it asks to resolve images.
  Frame receive() {
    while (true) {
      Frame frame = must(must(bench_.loop.run(reader_->frame())));
      if (frame.payload.find(R"("purpose":"engine")") == std::string::npos) return frame;
    }
  }
  /// Sends a heartbeat every 2 s. Returns the type and the payload of the frame that followed each.
  Strings beat_for(Duration length) {
    Strings answers;
    for (; length > 0s; length -= 2s) {
      send(heartbeat_frame, "{}");
      const Frame frame = must(must(bench_.loop.run(reader_->frame())));
      answers.push_back(fmt::format("{}{}", frame.channel, frame.payload));
      bench_.loop.run_for(2s);
    }
    return answers;
  }

 private:
  Workbench& bench_;
  StreamPtr stream_;
  std::unique_ptr<StreamReader> reader_;
};

constexpr const char* ready_node =
    R"({"node":{"phase":"Ready","capacity":{"replicas":"9"},"allocatable":{"replicas":"9"}}})";

const Node& node_of(const Workbench& bench) { return *bench.state().get<Node>("", "n1"); }

}  // namespace

TEST(Agents, OneThatIsTooOldKeepsItsReplicasAndGetsNoMoreUntilItIsUpgraded) {
  Workbench bench;
  Server server(bench.cluster());
  {
    Puppet before(bench, server, current_hello());
    before.send(report_frame, ready_node);
    bench.loop.run_for(1s);
    bench.apply("web");
    const Replica replica = *bench.replicas("web").at(0);
    before.send(report_frame, fmt::format(R"({{"replicas":[{{"uid":"{}","namespace":"default","name":"{}",)"
                                          R"("status":{{"phase":"Running","ready":true}}}}]}})",
                                          replica.meta.uid, replica.meta.name));
    bench.loop.run_for(1s);
  }
  {
    Puppet old(bench, server, last_releases_hello);
    bench.loop.run_for(1s);
    EXPECT_THAT(blocked_reasons_of(bench.apply("fresh")), HasSubstr("an agent that is too old"));
    EXPECT_THAT(old.beat_for(5min),
                testing::Each(testing::Eq("4{}")));  // heartbeats, and nothing that it could not read

    EXPECT_EQ(node_of(bench).status.phase, NodePhase::outdated);
    EXPECT_THAT(node_of(bench).status.message, HasSubstr("drover node upgrade n1"));
    EXPECT_EQ(bench.workload("web").status.ready, 1);
    EXPECT_FALSE(bench.replicas("fresh").at(0)->is_placed());
  }
  Puppet upgraded(bench, server, current_hello());
  upgraded.send(report_frame, ready_node);
  bench.loop.run_for(1s);
  EXPECT_TRUE(node_of(bench).is_ready());
  EXPECT_FALSE(node_of(bench).status.has_old_agent);
  EXPECT_EQ(bench.spread("fresh"), (NameMap<std::int64_t>{{"n1", 1}}));
}

TEST(Agents, AnOutdatedNodeThatFallsSilentIsLostUntilItIsUpgraded) {
  Workbench bench;
  bench.nodes(1).apply("web", "onNodeLoss: {after: 1m}");
  Server server(bench.cluster());
  Puppet(bench, server, last_releases_hello).beat_for(4s);
  bench.loop.run_for(11s);
  EXPECT_TRUE(node_of(bench).is_lost());
  EXPECT_EQ(node_of(bench).status.message, "its agent has fallen silent");

  Puppet(bench, server, last_releases_hello).beat_for(1min);
  EXPECT_TRUE(node_of(bench).is_lost());
  EXPECT_EQ(node_of(bench).status.silence, 1min);  // so its replica is due to be replaced
  EXPECT_THAT(node_of(bench).status.message, HasSubstr("drover node upgrade n1"));
}

TEST(Agents, AnOutdatedAgentIsNotPushedOutByAnotherWithItsKey) {
  Workbench bench;
  bench.nodes(1);
  Server server(bench.cluster());
  Puppet original(bench, server, last_releases_hello);
  original.beat_for(2s);
  original.send(heartbeat_frame, "{}");

  Puppet clone(bench, server, current_hello());

  EXPECT_THAT(clone.receive().payload, HasSubstr("the node n1 has another connection"));
  EXPECT_EQ(node_of(bench).status.phase, NodePhase::outdated);
}

TEST(Agents, ANodeThatTheLastReleaseStoredGetsNoWorkBeforeItsAgentIsHeard) {
  Workbench bench;
  bench.nodes(1).report_node("n1", [](NodeStatus& status) { status.agent_protocol = NodeStatus().agent_protocol; });
  EXPECT_THAT(blocked_reasons_of(bench.apply("web")), HasSubstr("an agent that is too old"));
}

TEST(Agents, AnApplyThatWaitsForASilentEngineDoesNotOverwriteALaterOne) {
  Workbench bench;
  Server server(bench.cluster());
  Puppet never_answers(bench, server, current_hello());
  never_answers.send(report_frame, ready_node);
  bench.loop.run_for(1s);
  Scope requests(bench.loop);
  const auto apply = [](Server& to, std::string documents, HttpResponse& reply) -> Task<> {
    const std::string body = to_json(yaml("items: [" + documents + "]"));
    reply = co_await to.answer(HttpRequest{"POST", "/apis/drover.dev/v1/apply", {}, {}, body});
  };
  const auto settings = [](std::string_view level) {
    return fmt::format("{{apiVersion: v1, kind: ConfigMap, metadata: {{name: settings}}, data: {{level: {}}}}}", level);
  };
  const auto workload = [](std::string_view name) {
    return fmt::format(
        ", {{apiVersion: drover.dev/v1, kind: Workload, metadata: {{name: {}}},"
        " spec: {{template: {{containers: [{{name: main, image: app}}]}}}}}}",
        name);
  };
  HttpResponse disagrees{0};
  HttpResponse agrees{0};
  HttpResponse later{0};
  requests.spawn(apply(server, settings("old") + workload("one"), disagrees));
  requests.spawn(apply(server, settings("new") + workload("two"), agrees));
  bench.loop.run_for(100ms);

  requests.spawn(apply(server, settings("new"), later));
  bench.loop.run_for(100ms);
  EXPECT_EQ(std::tuple(disagrees.status, agrees.status, later.status), std::tuple(0, 0, 200));
  bench.loop.run_for(2min);

  EXPECT_EQ(std::tuple(disagrees.status, agrees.status), std::tuple(409, 200));
  EXPECT_THAT(disagrees.body, HasSubstr("a later apply has changed configmap/settings in default"));
  EXPECT_EQ(bench.state().get<Workload>("default", "one"), nullptr);
  EXPECT_NE(bench.state().get<Workload>("default", "two"), nullptr);
}

TEST(Agents, OneThatIsNewerIsToldWhatToDo) {
  Workbench bench;
  Server server(bench.cluster());
  EXPECT_THAT(Puppet(bench, server, R"({"protocol":99,"node":"n1"})").receive().payload,
              HasSubstr("upgrade the servers first"));
}

TEST(Agents, ANodeIsLostAfterTenSecondsOfSilence) {
  Workbench bench;
  Server server(bench.cluster());
  Puppet agent(bench, server, current_hello());
  agent.send(report_frame, ready_node);
  bench.loop.run_for(9990ms);
  EXPECT_TRUE(node_of(bench).is_ready());
  bench.loop.run_for(600ms);
  EXPECT_TRUE(node_of(bench).is_lost());
}

TEST(Agents, ALongWaitCarriesOnAfterARestartWithoutTheDowntime) {
  Workbench bench;
  bench.nodes(1).apply("web", "onNodeLoss: {after: 10m}");
  {
    const Server server(bench.cluster());
    bench.loop.run_for(5min + 30s);
  }
  bench.reopen();
  bench.loop.run_for(24h);
  const Server server(bench.cluster());
  bench.loop.run_for(4min);
  EXPECT_LT(node_of(bench).status.silence, 10min);
  bench.loop.run_for(1min);
  EXPECT_EQ(node_of(bench).status.silence, 10min);
}

}  // namespace drover
