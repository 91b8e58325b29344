#include "server/server.hpp"
#include "support/workbench.hpp"

namespace drover {
namespace {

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

 private:
  Workbench& bench_;
  StreamPtr stream_;
  std::unique_ptr<StreamReader> reader_;
};

constexpr const char* ready_node =
    R"({"node":{"phase":"Ready","capacity":{"replicas":"9"},"allocatable":{"replicas":"9"}}})";

const Node& node_of(const Workbench& bench) { return *bench.state().get<Node>("", "n1"); }

}  // namespace

// Protocol 1 as it was released. This must go on passing until `oldest_protocol` rises.
TEST(Agents, OneThatSpeaksProtocolOneIsServed) {
  Workbench bench;
  Server server(bench.cluster());
  Puppet agent(bench, server, R"({"protocol":1,"node":"n1","sendsHeartbeats":true})");
  EXPECT_EQ(agent.receive().payload,
            fmt::format(R"({{"complete":true,"cluster":"{}"}})", bench.cluster().identity().id));
  agent.send(2, ready_node);
  agent.send(4, "{}");
  EXPECT_EQ(agent.receive().channel, 4);

  bench.apply("web");
  const Replica replica = *bench.replicas("web").at(0);
  EXPECT_EQ(
      agent.receive().payload,
      fmt::format(
          R"({{"replicas":[{{"uid":"{0}","namespace":"default","name":"{1}","workload":"web","seat":"{1}","revision":"{2}"}}],)"
          R"("bundles":{{"default/{2}":{{"template":{{"labels":{{"app":"web"}},"containers":[{{"name":"main","image":"app"}}]}}}}}}}})",
          replica.meta.uid, replica.meta.name, replica.spec.revision));
  agent.send(
      2,
      fmt::format(
          R"({{"replicas":[{{"uid":"{}","namespace":"default","name":"{}","status":{{"phase":"Running","ready":true}}}}]}})",
          replica.meta.uid, replica.meta.name));
  bench.loop.run_for(1s);
  EXPECT_EQ(bench.workload("web").status.ready, 1);
}

TEST(Agents, OneOfProtocolOneIsSentNothingThatItCannotRead) {
  Workbench bench;
  Server server(bench.cluster());
  Puppet agent(bench, server, R"({"protocol":1,"node":"n1","sendsHeartbeats":true})");
  agent.send(2, ready_node);
  bench.loop.run_for(1s);
  EXPECT_THAT(obstacles_of(bench.apply("web", "", "expand: true")), HasSubstr("an agent that is too old"));

  wire::Directory directory;
  directory.members["uid"].emplace({.host = "db-0"});
  directory.services["a/b"].emplace({.spec = {.routes = {{.allowed = {must(Subnet::parse("10.0.0.0/8"))}}},
                                              .answer = Resolution::all_replicas,
                                              .aliases = {"c"}}});
  EXPECT_EQ(encode(directory.for_old_agent(1)), R"({"members":{"uid":{}},"services":{"a/b":{}}})");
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
  Puppet agent(bench, server, R"({"protocol":1,"node":"n1","sendsHeartbeats":true})");
  agent.send(2, ready_node);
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
