#include "base/stream.hpp"
#include "support/expect.hpp"
#include "support/simulated_loop.hpp"

namespace drover {
namespace {

Task<Result<int>> answer_after(Duration delay, std::shared_ptr<int> held) {
  co_await sleep(delay);
  co_return *held;
}

Task<> take_turn(Semaphore& semaphore, char name, std::string& order) {
  Semaphore::Turn turn(semaphore);
  co_await turn.wait();
  order += name;
  co_await sleep(1s);
}

Task<> write_forever(Stream& stream, std::size_t& written) {
  const std::string piece(1000, 'x');
  while (co_await stream.write(piece)) written += piece.size();
}

}  // namespace

TEST(Tasks, ATimeoutCancelsTheTaskAndFreesWhatItHeld) {
  SimulatedLoop loop;
  const auto held = std::make_shared<int>(7);

  EXPECT_EQ(must(loop.run(with_timeout(2s, answer_after(1s, held)))), 7);
  EXPECT_EQ(error_of(loop.run(with_timeout(2s, answer_after(3s, held)))), "no answer within 2s");
  EXPECT_EQ(held.use_count(), 1);
  EXPECT_EQ(loop.uptime(), 3s);
}

TEST(Tasks, ASemaphoreServesInOrderAndACancelledTaskGivesUpItsTurn) {
  SimulatedLoop loop;
  Semaphore semaphore(2);
  std::string order;
  Scope kept(loop);
  Scope cancelled(loop);
  for (const char name : {'a', 'B', 'C', 'd', 'e'})
    (name < 'a' ? cancelled : kept).spawn(take_turn(semaphore, name, order));

  loop.run_for(1ms);
  EXPECT_EQ(order, "aB");
  cancelled.cancel();
  loop.run_for(1ms);
  EXPECT_EQ(order, "aBd");
  loop.run_for(1s);
  EXPECT_EQ(order, "aBde");
}

TEST(Pipe, AWriterWaitsForItsReaderAndFailsOnceThatHasGone) {
  SimulatedLoop loop;
  auto [near, far] = make_pipe();
  std::size_t written = 0;
  Scope writer(loop);
  writer.spawn(write_forever(*near, written));

  loop.run_for(1s);
  const std::size_t held_back_at = written;
  EXPECT_THAT(must(loop.run(far->read())), SizeIs(held_back_at));
  loop.run_for(1s);
  EXPECT_EQ(written, 2 * held_back_at);
  far.reset();
  loop.run_for(1s);
  EXPECT_TRUE(writer.empty());
}

TEST(StreamReader, TellsACleanEndFromOneInsideAFrame) {
  SimulatedLoop loop;
  auto [near, far] = make_pipe();
  must(loop.run(
      near->write(encode_frame(2, "whole") + encode_frame(1, "") + encode_frame(1, "cut short").substr(0, 10))));
  near->finish_writing();
  StreamReader reader(*far);

  EXPECT_EQ(must(must(loop.run(reader.frame()))).payload, "whole");
  EXPECT_EQ(must(must(loop.run(reader.frame()))).channel, 1);
  EXPECT_EQ(error_of(loop.run(reader.frame())), "the connection ended inside a message");
}

}  // namespace drover
