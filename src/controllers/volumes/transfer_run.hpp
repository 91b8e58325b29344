#pragma once

#include "controllers/volumes/beginning.hpp"
#include "controllers/volumes/transfers.hpp"
#include "dispatcher/data_tasks.hpp"

namespace drover {

/// The steps of one VolumeTransfer. Each can be repeated from its start, and ends with the commit that stores the next.
/// Nodes are told of a step only once it is durable.
///
/// A step is cancelled when the transfer or one of its Volumes goes. That happens on a later turn, so a step works on
/// `snapshot_`, and looks the objects up again when it commits.
class TransferRun {
 public:
  TransferRun(Transfers::Shared& shared, std::string ns, std::string name, std::string uid);

  /// Until the transfer has ended or is gone.
  Task<> run();
  /// Null once it is gone.
  const VolumeTransfer* find() const;

 private:
  using Step = Task<Result<>>;
  using Edit = std::function<Result<>(Transaction&, VolumeTransferStatus&)>;

  // Running the steps, and giving up. These are in transfer_run.cpp.
  Step take_step();
  Task<> until(std::function<bool()> holds);
  /// Changes the status, and whatever else `edit` does, in one commit.
  Result<> update(const Edit& edit);
  void say(const std::string& message);
  DataProgress progress();
  std::optional<std::string> reason_to_give_up() const;
  /// Whether the node may have changed the data that the Volume is bound to, so that the step has to be finished.
  bool is_past_return(const VolumeTransferStatus& status) const;
  bool is_gone_for_good(const std::string& node) const;
  void give_up(const std::string& why);
  void note_failure(const Error& error);
  void end_with_failure(Transaction& transaction, VolumeTransferStatus& status, const std::string& why) const;
  void tell_volumes(Transaction& transaction, Severity severity, std::string_view reason,
                    std::string_view message) const;

  // The steps, in transfer_steps.cpp.
  Step choose_node();
  Step copy();
  Step copy_while_running();
  Step fetch_backups();
  Step stop_replicas();
  Step last_pass();
  Step switch_over();
  Step load_dumps();
  Step revert();
  Step drop_old_copies();
  Step finish();
  Step until_connected(std::string node);
  /// Why the replicas may not be stopped yet, or nothing.
  std::optional<std::string> reason_to_wait() const;
  Step stop_writers();
  std::vector<const Replica*> writers() const;
  void tell_of_success(Transaction& transaction, const VolumeTransferStatus& status) const;

  const VolumeTransferStatus& status() const { return snapshot_->status; }
  const State& state() const { return cluster_.state(); }
  /// Null if it has been deleted.
  const Volume* volume_of(const TransferredVolume& volume) const;
  /// With the volume, its copy and its labels filled in.
  Result<wire::DataTask> task_for(const TransferredVolume& volume, wire::DataAction action) const;

  Transfers::Shared& shared_;
  Cluster& cluster_;
  std::string ns_;
  std::string name_;
  std::string uid_;
  /// The transfer as it was when the step began.
  TransferPtr snapshot_;
  CopyRoute route_;
};

}  // namespace drover
