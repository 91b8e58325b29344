#include "wire/channel.hpp"

#include "support/expect.hpp"
#include "support/simulated_loop.hpp"

namespace drover {
namespace {

/// Notes each hello, and answers a request for a tunnel with endless bytes.
Task<> listen(wire::Channel& channel, Strings& hellos, std::size_t& sent) {
  const auto flood = [](StreamPtr tunnel, std::size_t& total) -> Task<> {
    const std::string piece(1024, 'x');
    must(co_await wire::answer_attach(*tunnel, {}));
    while (co_await tunnel->write(piece)) total += piece.size();
  };
  Scope floods(co_await CurrentLoop());
  while (const Result<wire::MessagePtr> message = co_await channel.receive()) {
    if (const auto* hello = std::get_if<wire::Hello>(message->get())) hellos.push_back(hello->node);
    if (const auto* request = std::get_if<wire::Attach>(message->get()))
      floods.spawn(flood(channel.tunnel_for(*request), sent));
  }
}

}  // namespace

TEST(Channel, AnUnreadTunnelHoldsUpOnlyItsWriterAndBreaksWithTheChannel) {
  SimulatedLoop loop;
  auto [near, far] = make_pipe();
  auto server = std::make_unique<wire::Channel>(loop, std::move(near), wire::Side::server);
  wire::Channel agent(loop, std::move(far), wire::Side::agent);
  Strings hellos;
  std::size_t sent = 0;
  Scope listeners(loop);
  listeners.spawn(listen(*server, hellos, sent));
  listeners.spawn(listen(agent, hellos, sent));

  const StreamPtr tunnel = must(loop.run(server->attach({})));
  agent.send(wire::Hello{1, "still heard"});
  loop.run_for(1s);
  EXPECT_EQ(sent, 16 * 1024);
  EXPECT_THAT(hellos, ElementsAre("still heard"));

  listeners.cancel();
  server.reset();
  EXPECT_THAT(error_of(loop.run(read_to_end(*tunnel, 1 << 20))), HasSubstr("was closed"));
}

TEST(Channel, SharedMessagesKeepTheirPlaceAmongTheOthers) {
  SimulatedLoop loop;
  auto [near, far] = make_pipe();
  wire::Channel server(loop, std::move(near), wire::Side::server);
  wire::Channel agent(loop, std::move(far), wire::Side::agent);
  Strings hellos;
  std::size_t sent = 0;
  Scope listeners(loop);
  listeners.spawn(listen(agent, hellos, sent));

  const std::string long_name(100'000, 'x');
  server.send(wire::Hello{1, "first"});
  server.send_shared(std::make_shared<const std::string>(wire::encode_message(wire::Hello{1, long_name})));
  server.send(wire::Hello{1, "last"});
  loop.run_for(1s);
  EXPECT_THAT(hellos, ElementsAre("first", long_name, "last"));
}

}  // namespace drover
