#pragma once

#include <unordered_set>

#include "base/text.hpp"
#include "base/waiting.hpp"
#include "store/store.hpp"

namespace drover {

/// A simulated store. A commit takes effect halfway through its latency, so a crash can fall on either side of that.
class MemoryStore final : public Store {
 public:
  enum class Fault : std::uint8_t { none, lose_write, lose_answer };

  Task<Result<Snapshot>> load() override {
    co_await sleep(latency);
    Snapshot snapshot{revision};
    for (const auto& [key, value] : records) snapshot.records.push_back({key, value});
    co_return snapshot;
  }

  Task<Result<>> commit(std::int64_t next_revision, std::vector<Write> writes) override {
    return commit_if([] { return true; }, next_revision, std::move(writes));
  }

  /// `leads` is asked at the instant at which the commit would take effect.
  Task<Result<>> commit_if(std::function<bool()> leads, std::int64_t next_revision, std::vector<Write> writes) {
    const Fault fault = std::exchange(next_fault, Fault::none);
    co_await sleep(latency / 2);
    if (fault == Fault::lose_write) co_return fail(Code::unavailable, "the write was lost");
    if (!leads()) co_return fail(Code::unavailable, "another server leads");
    ++commits;
    revision = next_revision;
    for (Write& write : writes) {
      records.erase(write.key);
      if (write.value) records[write.key] = std::move(*write.value);
      ever_stored.insert(std::move(write.key));
    }
    co_await sleep(latency / 2);
    if (fault == Fault::lose_answer) co_return fail(Code::unavailable, "the answer was lost");
    co_return {};
  }

  NameMap<std::string> records;
  std::unordered_set<std::string> ever_stored;
  std::int64_t revision = 0;
  std::int64_t commits = 0;
  Duration latency = 4ms;
  Fault next_fault = Fault::none;
};

}  // namespace drover
