#pragma once

#include "io/supervised.hpp"
#include "server/peers/membership.hpp"
#include "store/etcd_client.hpp"

namespace drover {

/// Fails, with advice, if this host cannot run a member beside a server that is bound to `bound`.
Result<> check_can_run_etcd(const Endpoint& bound);

/// This server's own etcd process. It is started again when it exits, and ends with the server.
class EtcdMember {
 public:
  /// `bound` is the address that the server listens on, as a number.
  EtcdMember(Loop& loop, const DataFolder& folder, Endpoint bound)
      : loop_(loop), folder_(folder.path_of(DataFile::etcd)), bound_(std::move(bound)), tasks_(loop) {}

  /// Stops the process first, if it runs.
  Task<Result<>> start(StoreMembership membership);
  Task<> stop();
  /// Whether it runs, and knows who leads etcd.
  Task<bool> is_serving();
  Task<Result<>> until_serving(Duration patience);
  /// Why it last exited. Empty once it serves again.
  const std::string& trouble() const { return trouble_; }

  bool has_data(const StoreMembership& membership) const;
  /// Makes the data of `next`, which is alone in a new etcd, from what the stopped member `last` had applied.
  Task<Result<>> copy_into_new_store(StoreMembership last, StoreMembership next) const;
  void remove_data_except(const StoreMembership& membership) const;

 private:
  Strings command_for(const StoreMembership& membership) const;
  Task<> keep_running(Strings words);

  Loop& loop_;
  std::string folder_;
  Endpoint bound_;
  /// Reaches only this member.
  std::shared_ptr<EtcdClient> probe_;
  std::string trouble_;
  std::unique_ptr<SupervisedProgram> process_;
  Scope tasks_;
};

}  // namespace drover
