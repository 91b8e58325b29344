#pragma once

#include <functional>
#include <optional>

#include "controllers/object_loops.hpp"
#include "controllers/syncs/commit_source.hpp"

namespace drover {

enum class ApplyMode : std::uint8_t { dry_run, in_earnest };

/// Applies a body with pruning, as the API would for that caller, and gives the API's reply.
using ApplySender =
    std::function<Task<Result<json::object>>(Caller caller, std::string ns, std::string body, ApplyMode mode)>;

/// What a person asks of a Sync.
enum class SyncOrder : std::uint8_t {
  /// Apply a new commit, if there is one. This is what each interval and the webhook ask.
  look,
  /// Apply the commit even if it is not new, which undoes drift.
  apply,
  /// The same, even if that was rolled back, or takes over a Stack that has other members.
  force
};

/// Keeps each Sync's Stack equal to its repository.
class Syncs final : public Observer {
 public:
  Syncs(Cluster& cluster, CommitSource& commits, ApplySender send);

  void look_soon(const Sync& sync);
  /// Waits for a look that begins now. Its outcome is in the Sync's status.
  Task<> carry_out(const Sync& sync, SyncOrder order);

  void changed(const Change& change) override;
  void reloaded() override {}

 private:
  /// It outlasts changes to the spec, so that whoever waits is answered.
  struct Orders {
    SyncOrder strongest = SyncOrder::look;
    std::int64_t given = 0;
    std::int64_t answered = 0;
    bool is_withdrawn = false;
    Signal news;
  };

  /// What one look leaves for the next, so that a commit is fetched once, and compared only after a change.
  struct Memory {
    std::string commit;
    std::string subject;
    std::string inputs;
    std::optional<Result<CommitDocuments>> read;
    std::string compared_at;
  };

  /// One look at one Sync.
  struct Look {
    const Sync& sync;
    SyncOrder order;
    Memory& memory;
    SyncStatus status;
    Caller caller;
  };

  std::shared_ptr<Orders> orders_for(const Object& sync);
  Task<> follow(ObjectPtr object);
  Task<Result<>> take_look(Look& look);
  /// In words, if a workload has gone back from the commit that was last applied.
  std::string rollback_of(const Sync& sync) const;
  /// Puts that into the look's status. False if there is none.
  bool note_rollback(Look& look) const;
  Task<> until_rolled_back(const Sync& sync);
  /// Brings the look's memory up to date with the repository.
  Task<Result<>> fetch(Look& look);
  Task<Result<json::object>> send(const Look& look, const CommitDocuments& commit, ApplyMode mode) const;
  Task<Result<>> compare(Look& look, const CommitDocuments& commit);
  Task<Result<>> apply(Look& look, const CommitDocuments& commit);
  void store(const Sync& sync, SyncStatus status);

  Cluster& cluster_;
  CommitSource& commits_;
  ApplySender send_;
  /// By the Syncs' uids.
  NameMap<std::shared_ptr<Orders>> orders_;
  ObjectLoops loops_;
};

}  // namespace drover
