#include "agent/logs/log_archive.hpp"
#include "agent/logs/log_lines.hpp"
#include "agent/runtime/docker/log_decoder.hpp"
#include "io/event_loop.hpp"
#include "io/files.hpp"
#include "support/expect.hpp"

namespace drover {
namespace {

const std::string log_time = "2030-01-31T12:00:00.000000000Z ";

/// Gives the decoder one byte at a time.
std::string decoded_log(bool is_framed, std::string_view bytes) {
  LogDecoder decoder(is_framed);
  std::string lines;
  for (std::size_t i = 0; i < bytes.size(); ++i) lines += decoder.take(bytes.substr(i, 1));
  return lines + decoder.finish();
}

Strings kept_ids(const LogArchive& archive, const std::string& namespace_uid) {
  Strings ids;
  for (const wire::KeptLog& log : archive.find({.namespace_uid = namespace_uid, .workloads = {"web"}}))
    ids.push_back(log.id);
  return ids;
}

}  // namespace

TEST(LogDecoder, JoinsALongLineThatTheOtherStreamInterrupts) {
  const std::string piece(16384, 'x');
  const std::string frames = encode_frame(1, log_time + piece) + encode_frame(2, log_time + "error\n") +
                             encode_frame(1, log_time + "end\n") + encode_frame(1, log_time + "no newline");

  EXPECT_EQ(decoded_log(true, frames), log_time + "error\n" + log_time + piece + "end\n" + log_time + "no newline\n");
}

TEST(LogDecoder, JoinsALongLineOfATerminal) {
  const std::string piece(16384, 'x');

  EXPECT_EQ(decoded_log(false, log_time + piece + log_time + "end\r\n" + log_time + "$ "),
            log_time + piece + "end\r\n" + log_time + "$ \n");
}

TEST(LogArchive, KeepsItsLimitAndItsOrderThroughARestartAndDropsWhatIsOldOrDamaged) {
  const TemporaryFolder folder = must(TemporaryFolder::make());
  EventLoop loop;
  const auto add = [&](LogArchive& archive, const std::string& id, const std::string& ns, Duration removed) {
    must(loop.run(archive.add({.id = id, .namespace_uid = ns, .workload = "web", .removed = Time(removed)},
                              std::string(84 << 10, '\n'))));  // 100 KiB with the overhead
  };
  auto archive = must(LogArchive::open(folder.path(), 400 << 10));
  add(*archive, "q", "quiet", 1h);
  for (const auto& [id, removed] : {std::pair("z", 2h), {"y", 3h}, {"x", 4h}, {"x", 4h}, {"w", 5h}})
    add(*archive, id, "loud", removed);
  EXPECT_THAT(kept_ids(*archive, "quiet"), ElementsAre("q"));
  EXPECT_THAT(kept_ids(*archive, "loud"), ElementsAre("y", "x", "w"));

  must(write_private_file(folder.path() + "/cut.log", "{\"id\":"));
  archive = must(LogArchive::open(folder.path(), 300 << 10));
  EXPECT_THAT(kept_ids(*archive, "loud"), ElementsAre("x", "w"));

  archive->remove_expired(Time(4h) + LogArchive::longest_retention);
  EXPECT_THAT(must(names_in_folder(folder.path())), ElementsAre("w.log"));
}

}  // namespace drover
