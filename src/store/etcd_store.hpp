#pragma once

#include "store/etcd_folder.hpp"

namespace drover {

/// The store on etcd, which several servers share. Any may read it. Only the winner of `election` can write.
class EtcdStore final : public Store {
 public:
  EtcdStore(Loop& loop, EtcdClient& etcd, const Election& election) : loop_(loop), etcd_(etcd), election_(election) {}

  Task<Result<Snapshot>> load() override;
  Task<Result<Snapshot>> load_changes() override;
  Task<Result<>> commit(std::int64_t revision, std::vector<Write> writes) override;
  Task<Result<>> confirm() override;

 private:
  /// The head as it was at one revision of etcd.
  struct Moment {
    etcd::Head head;
    /// Empty in a blank store.
    std::string text;
    std::int64_t etcd_revision = 0;
  };

  Task<Result<Moment>> read_head();
  Task<Result<std::vector<Record>>> read_range(std::string from, std::string end, const Moment& moment,
                                               std::int64_t page);
  /// Plays the entries after `entry`. False if the first of them has been dropped.
  Task<Result<bool>> play_log(std::int64_t entry, const Moment& moment, etcd::Changes& changes);
  /// Runs `operation` only if this server leads and the head is as it last saw it. Moves the head to `next`, if that is
  /// given.
  Task<Result<>> write(json::object operation, std::optional<etcd::Head> next);
  Task<Result<>> begin_writing();

  Loop& loop_;
  EtcdClient& etcd_;
  const Election& election_;
  std::optional<Moment> seen_;
  /// Set from the first commit after a load.
  std::unique_ptr<EtcdFolder> folder_;
};

}  // namespace drover
