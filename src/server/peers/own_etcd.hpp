#pragma once

#include "server/peers/etcd_member.hpp"
#include "store/store.hpp"

namespace drover {

/// This server's part in the etcd that Drover runs: its membership, its member, and its client of all members.
class OwnEtcd {
 public:
  /// Starts the member, if the server has one.
  static Task<Result<std::unique_ptr<OwnEtcd>>> start(const DataFolder& folder, StoreMembership membership,
                                                      Endpoint bound);
  OwnEtcd(Loop& loop, const DataFolder& folder, StoreMembership membership, Endpoint bound, Tls tls);

  const StoreMembership& membership() const { return membership_; }
  EtcdClient& client() { return client_; }
  EtcdMember& member() { return member_; }
  void add_to(ServerReport& report) const;
  /// Asks the member how it is, for the next report.
  Task<> look_at_member();
  /// Whether another server has recovered without this one. This server's etcd may have a quorum all the same.
  Task<bool> has_been_replaced() const;
  Task<Result<>> obey(ServerOrders orders);
  void note_removal();

  /// For the first member: writes all of `contents` to the empty etcd and reads it back. Then it stores the membership.
  Task<Result<>> fill_with(Snapshot contents);
  /// Makes this server's member, with all that it has, the only one of a new etcd.
  Task<Result<>> recover();

 private:
  Task<Result<>> adopt(StoreMembership next);
  Task<Result<>> finish_recovery();

  Loop& loop_;
  const DataFolder& folder_;
  StoreMembership membership_;
  EtcdClient client_;
  EtcdMember member_;
  bool is_serving_ = false;
  /// Taken to change the membership.
  Semaphore changing_{1};
};

}  // namespace drover
