#include <unistd.h>

#include <filesystem>

#include "base/encoding.hpp"
#include "io/files.hpp"
#include "store/sqlite_store.hpp"
#include "support/real_etcd.hpp"

namespace drover {
namespace {

using Contents = NameMap<std::string>;

Contents contents_of(Snapshot snapshot) {
  Contents all;
  for (Record& record : snapshot.records) all[record.key] = std::move(record.value);
  return all;
}

/// More writes and more bytes than one etcd transaction takes.
std::vector<Write> large_commit(char letter) {
  std::vector<Write> writes{{"big", std::string((1U << 20U) + 100, letter)}};
  for (int i = 0; i < 3000; ++i) writes.push_back({fmt::format("key/{}", i), std::string(1000, letter)});
  return writes;
}

class WithFolder : public testing::Test {
 protected:
  WithFolder() { must(make_private_folder(folder)); }
  ~WithFolder() override {
    std::error_code still_written_to;
    std::filesystem::remove_all(folder, still_written_to);
  }

  std::string folder = fmt::format("{}drover-store-{}", testing::TempDir(), ::getpid());
  EventLoop loop;
};

class StoreContract : public WithFolder, public testing::WithParamInterface<std::string> {
 protected:
  /// As a new process would, after the last one was killed.
  Snapshot reopen() {
    if (GetParam() == "sqlite") {
      sqlite_.reset();
      sqlite_ = must(open_sqlite_store(folder + "/drover.db"));
      store = sqlite_.get();
    } else {
      if (!etcd_) etcd_ = std::make_unique<RealEtcd>(loop, folder);
      if (server_) server_->resign();
      server_ = std::make_unique<EtcdServer>(loop, etcd_->settings());
      server_->take_lead();
      store = &server_->store;
    }
    return must(loop.run(store->load()));
  }

  Store* store = nullptr;

 private:
  std::unique_ptr<Store> sqlite_;
  std::unique_ptr<RealEtcd> etcd_;
  std::unique_ptr<EtcdServer> server_;
};

class OnEtcd : public WithFolder {
 protected:
  OnEtcd() {
    leader.take_lead();
    must(loop.run(leader.store.load()));
  }

  std::int64_t keys_in_log() {
    const json::object range{
        {"key", to_base64(etcd::part_key(0))}, {"range_end", to_base64(etcd::log_end)}, {"count_only", true}};
    return etcd::number(Peek(must(loop.run(other.client.call("kv/range", range))))["count"]);
  }

  template <class Condition>
  void wait_until(Condition holds) {
    for (const Duration deadline = loop.uptime() + 60s; !holds(); loop.run(sleep(20ms)))
      ASSERT_LT(loop.uptime(), deadline);
  }

  RealEtcd real{loop, folder};
  EtcdServer leader{loop, real.settings()};
  EtcdServer other{loop, real.settings()};
};

}  // namespace

INSTANTIATE_TEST_SUITE_P(Stores, StoreContract, testing::Values("sqlite", "etcd"),
                         [](const auto& named) { return named.param; });

TEST_P(StoreContract, StartsEmptyAndKeepsAnyBytesInTheOrderOfTheWrites) {
  const std::string bytes("\0\xff'", 3);
  EXPECT_THAT(reopen(), testing::FieldsAre(0, IsEmpty(), true, IsEmpty()));
  must(loop.run(store->commit(2, {{"gone", "1"}, {"kept", "1"}, {"empty", ""}})));
  must(loop.run(
      store->commit(5, {{"gone", std::nullopt}, {"kept", std::nullopt}, {"kept", bytes}, {"never", std::nullopt}})));
  must(loop.run(store->confirm()));

  const Snapshot snapshot = reopen();
  EXPECT_EQ(snapshot.revision, 5);
  EXPECT_THAT(contents_of(snapshot), ElementsAre(Pair("empty", ""), Pair("kept", bytes)));
}

TEST_P(StoreContract, ACommitThatIsCutOffAnywhereIsWholeOrAbsent) {
  reopen();
  must(loop.run(store->commit(0, large_commit('a'))));
  // The cut comes later each time, until a commit gets through.
  for (std::int64_t round = 1;; ++round) {
    const bool was_done =
        loop.run(with_timeout(Duration(round * round * 4),
                              store->commit(round, large_commit(static_cast<char>('a' + (round % 26))))))
            .has_value();
    const Snapshot snapshot = reopen();
    ASSERT_THAT(snapshot.records, SizeIs(3001));
    const char letter = static_cast<char>('a' + (snapshot.revision % 26));
    ASSERT_TRUE(std::ranges::all_of(snapshot.records, [&](const Record& record) {
      return record.value.find_first_not_of(letter) == std::string::npos;
    }));
    if (!was_done) continue;
    EXPECT_EQ(snapshot.revision, round);
    break;
  }
}

TEST_F(OnEtcd, OnlyTheLeaderWritesAndAnOldOneIsFenced) {
  must(loop.run(leader.store.commit(1, {{"key", "first"}})));
  must(loop.run(other.store.load()));
  EXPECT_EQ(must(must(loop.run(other.election.campaign()))).address, "here");
  EXPECT_THAT(error_of(loop.run(other.store.commit(2, {{"key", "follower"}}))), HasSubstr("no longer leads"));

  leader.resign();
  other.take_lead();
  // The new leader has written nothing yet, so only the fence stands in the way.
  EXPECT_THAT(error_of(loop.run(leader.store.commit(2, {{"key", "stale"}}))), HasSubstr("no longer leads"));
  EXPECT_FALSE(loop.run(leader.store.confirm()));
  EXPECT_THAT(contents_of(must(loop.run(other.store.load()))), ElementsAre(Pair("key", "first")));
}

TEST_F(OnEtcd, AFollowerReadsOnlyWhatChangedUnlessTheLogHasMovedOn) {
  EtcdSettings never_folding = real.settings();
  never_folding.fold_period = 1h;
  leader.resign();
  EtcdServer slow(loop, never_folding);
  slow.take_lead();
  must(loop.run(slow.store.load()));
  must(loop.run(slow.store.commit(1, {{"old", "1"}, {"gone", "1"}})));
  must(loop.run(other.store.load_changes()));
  must(loop.run(slow.store.commit(3, {{"new", "2"}, {"gone", std::nullopt}})));
  EXPECT_THAT(must(loop.run(other.store.load_changes())),
              testing::FieldsAre(3, ElementsAre(testing::FieldsAre("new", "2")), false, ElementsAre("gone")));

  slow.resign();
  EtcdServer next(loop, real.settings());
  next.take_lead();
  must(loop.run(next.store.load()));
  must(loop.run(next.store.commit(4, large_commit('x'))));
  wait_until([&] { return keys_in_log() == 0; });
  const Snapshot whole = must(loop.run(other.store.load_changes()));
  EXPECT_TRUE(whole.is_whole);
  EXPECT_THAT(whole.records, SizeIs(3001 + 2));
}

TEST_F(OnEtcd, CompactsItsHistory) {
  must(loop.run(leader.store.commit(1, {{"key", "value"}})));
  wait_until([&] {
    return error_of(loop.run(other.client.call("kv/range", {{"key", "eA=="}, {"revision", "2"}})))
        .ends_with("has been compacted");
  });
  EXPECT_THAT(contents_of(must(loop.run(other.store.load()))), ElementsAre(Pair("key", "value")));
}

}  // namespace drover
