#include "store/etcd_folder.hpp"

#include "base/log.hpp"

namespace drover {

EtcdFolder::EtcdFolder(Loop& loop, EtcdClient& etcd, const Election& election, etcd::Changes unfolded,
                       std::int64_t entry)
    : etcd_(etcd), election_(election), unfolded_(std::move(unfolded)), entry_(entry), tasks_(loop) {
  tasks_.spawn(run());
  tasks_.spawn(keep_compacting());
}

void EtcdFolder::add(std::vector<Write> writes, std::int64_t entry) {
  for (Write& write : writes) unfolded_[std::move(write.key)] = std::move(write.value);
  entry_ = entry;
}

Task<Result<>> EtcdFolder::step(json::array operations, bool is_first) {
  json::object body;
  array_at(body, "compare").push_back(election_.fence());
  if (!is_first) array_at(body, "compare").push_back(etcd::was_written_at(etcd::fold_key, stepped_at_));
  operations.push_back(etcd::put(etcd::fold_key, ""));
  body["success"] = std::move(operations);
  CO_TRY_LET(reply, co_await etcd_.call("kv/txn", std::move(body)));
  if (!Peek(reply)["succeeded"].is_true()) co_return fail(Code::conflict, "something else has written meanwhile");
  stepped_at_ = etcd::number(Peek(reply)["header"]["revision"]);
  co_return {};
}

Task<Result<>> EtcdFolder::fold(const etcd::Changes& changes, std::int64_t drop_through) {
  CO_TRY(co_await step({}, true));
  json::array operations;
  std::size_t size = 0;
  for (const auto& [key, value] : changes) {
    const std::size_t more = key.size() + (value ? value->size() : 0);
    if (operations.size() == etcd::most_operations || (size > 0 && size + more > etcd::largest_part)) {
      CO_TRY(co_await step(std::exchange(operations, {}), false));
      size = 0;
    }
    const std::string full_key = std::string(etcd::records_start) + key;
    operations.push_back(value ? etcd::put(full_key, *value) : etcd::erase(full_key));
    size += more;
  }
  operations.push_back(etcd::erase(etcd::part_key(0), etcd::part_key(drop_through + 1)));
  co_return co_await step(std::move(operations), false);
}

Task<> EtcdFolder::run() {
  // An entry is dropped one round after it is folded, which gives the other servers time to read it.
  for (std::int64_t folded = 0, dropped = 0;;) {
    co_await sleep(etcd_.settings().fold_period);
    if (dropped == entry_) continue;
    etcd::Changes changes = std::exchange(unfolded_, {});
    const std::int64_t through = entry_;
    if (const Result<> done = co_await fold(changes, folded)) {
      dropped = std::exchange(folded, through);
    } else {
      log::warning("cannot fold the log in etcd yet: {}", done.error().message);
      unfolded_.merge(changes);
    }
  }
}

Task<> EtcdFolder::keep_compacting() {
  bool has_warned = false;
  for (std::int64_t compacted = 0;;) {
    const std::int64_t old = stepped_at_;
    co_await sleep(etcd_.settings().history);
    if (old == compacted) continue;
    const Result<json::object> reply = co_await etcd_.call("kv/compaction", {{"revision", std::to_string(old)}});
    // A refusal means that someone else has compacted further.
    if (reply || reply.error().code == Code::conflict) compacted = old;
    if (!reply && reply.error().code == Code::unauthorized && !std::exchange(has_warned, true))
      log::warning(
          "etcd does not let the user in --etcd-login compact its history, which grows until etcd is full; give that "
          "user the role root, or start etcd with --auto-compaction-retention=5m");
  }
}

}  // namespace drover
