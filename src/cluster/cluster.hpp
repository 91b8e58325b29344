#pragma once

#include <vector>

#include "base/random.hpp"
#include "cluster/storage/history.hpp"
#include "cluster/storage/lanes.hpp"
#include "cluster/storage/records.hpp"
#include "io/certificates.hpp"
#include "state/state.hpp"

namespace drover {

/// Told of each change as it is committed, before it is durable. It must not start a transaction there.
class Observer {
 public:
  virtual ~Observer() = default;
  virtual void changed(const Change& change) = 0;
  /// Told of each single edit of a transaction that commits, where `changed` has only their sum for each object.
  /// `before` is null for an object that is created, and `after` for one that is erased.
  virtual void edited(const Object* /*before*/, const Object* /*after*/) {}
  /// The state was read anew from the store, and changes that it was told of may be gone.
  virtual void reloaded() = 0;
};

struct Identity {
  std::string id;
  /// Signs the certificates of the servers and the nodes.
  Credential authority;
  /// The fingerprint of its certificate, which tokens carry.
  std::string pin;
  /// During a rotation: the authority before this one, which is still trusted. Otherwise empty.
  Credential former;
  /// Once the cluster has been restored onto new hosts: what it files its backups under, and the lineages that it
  /// descends from, each with the time of the restore. The old hosts may live on, as they do in a drill.
  std::string own_lineage;
  NameMap<Time> ancestors;

  const std::string& lineage() const { return own_lineage.empty() ? id : own_lineage; }
  /// Whether a backup that was filed under `filed_under` then is of this cluster's past.
  bool has_in_past(const std::string& filed_under, Time taken) const {
    return filed_under == lineage() || (ancestors.contains(filed_under) && taken <= ancestors.at(filed_under));
  }
  bool is_rotating() const { return !former.certificate.empty(); }
  /// The certificates of the authorities, in PEM.
  std::string trusted() const { return former.certificate + authority.certificate; }
};

/// Of the groups of changes that have gone to the store.
struct WriteTally {
  std::int64_t commits = 0;
  std::int64_t failures = 0;
  Duration spent{};
};

/// The single writer. Transactions change the state at once, and are made durable in groups. So what is read from the
/// state must be held back, from clients and from nodes, until `durable` has returned.
class Cluster {
 public:
  Cluster(Loop& loop, Store& store, std::string cluster_key, Random random);

  /// Says what an empty store begins with: a backup's records, or none for a new cluster. It may refuse.
  using FirstContents = std::function<Result<Snapshot>()>;
  /// Reads the store, and fills it if it is empty.
  Task<Result<>> open(FirstContents first_contents = {});
  /// Before `open`: takes in what another server has written, so that there is little left to read on taking over.
  Task<Result<>> catch_up();
  /// For good. What waits to be durable, and every later transaction, fails with `why`.
  void close(Error why);

  const State& state() const { return state_; }
  const Kinds& kinds() const { return kinds_; }
  const Identity& identity() const { return identity_; }
  const RecordCodec& codec() const { return codec_; }
  std::int64_t revision() const { return revision_; }
  Loop& loop() const { return loop_; }
  History& history() { return history_; }
  /// Calls `visit` for each change that follows `revision`, in order, whether it is durable yet or not. It gives an
  /// `expired` error if the history has dropped some of them.
  Result<> visit_changes_after(std::int64_t revision, const std::function<void(const Change&)>& visit) const;
  const WriteTally& writes() const { return writes_; }
  /// Fails while the state cannot be trusted, and for a while after a write has failed, unless another has succeeded.
  Result<> check_store() const;

  /// It must stay alive for as long as transactions are committed.
  void observe(Observer& observer) { observers_.push_back(&observer); }
  void stop_observing(Observer& observer) { std::erase(observers_, &observer); }
  /// For a forked copy of the server: from now on commits go to `sink`, and neither to observers nor to the store.
  /// With the original's own `random`, both would draw the same uids.
  void become_snapshot(std::vector<Change>& sink, Random random);
  Lanes& lanes() { return lanes_; }

  /// Waits until all that is committed now is durable. After an error it may or may not be.
  Task<Result<>> durable();
  /// Waits while the store is far behind or has failed.
  Task<> until_writable();
  /// Whether a backup is being restored, or a key is being rotated.
  bool is_writing_specially() const { return special_write_ != nullptr; }

  /// While it lives, the control loop and the resource API leave the namespace alone, so that a large change that is
  /// being prepared for it is not overtaken.
  using Reservation = std::shared_ptr<void>;
  Reservation reserve(const std::string& ns);
  bool is_reserved(std::string_view ns) const;
  Task<> until_unreserved(std::string ns) const;
  /// Succeeds only if no other server had taken over when it was called.
  Task<Result<>> confirm() { return store_.confirm(); }

  /// The state, as a store holds it.
  std::vector<Record> records() const;
  /// Of those, the ones that are no object: the identity, and the records of kinds that this release does not know.
  std::vector<Record> other_records() const;
  /// Puts other records in place of all there are, the cluster's identity too, in one commit.
  Task<Result<>> replace_all(Snapshot snapshot);

  /// Is given the record `key_ring_key` when the cluster key has changed, and gives the new key.
  using KeyRingOpener = std::function<Result<std::string>(std::string_view ring)>;
  void open_key_rings_with(KeyRingOpener opener) { open_key_ring_ = std::move(opener); }
  /// Seals all secrets with another key, in one commit that also stores the `ring` from which each server gets it.
  Task<Result<>> change_cluster_key(std::string key, std::string ring);
  /// Stores other authorities. The observers are then told as after a reload, so every agent connects again.
  Task<Result<>> change_identity(Identity identity);

 private:
  friend class Transaction;

  /// A write that is no transaction. The writer makes it once all that is committed is durable.
  struct SpecialWrite {
    std::function<Task<Result<>>()> write;
    std::optional<Result<>> outcome;
  };

  /// Writes a backup's records to a store that is empty, in one commit.
  Task<Result<>> fill_from(Snapshot backup);
  Result<> ensure_default_namespace();
  Result<> install(Snapshot snapshot);
  Result<> take_identity(const Record& record);
  static Record identity_record(const Identity& identity, const RecordCodec& codec);
  Result<> take_in(std::vector<Record> records);
  void take_out(const Strings& keys);

  /// As the State's, with the kinds kept in step with their definitions.
  ObjectPtr put(ObjectPtr object);
  ObjectPtr erase(const Object& object);

  void commit(std::vector<Change> changes);
  Task<> keep_writing();
  Task<> write_batch();
  Task<Result<>> write_specially(std::function<Task<Result<>>()> write);
  Task<Result<>> write_replacement(Snapshot snapshot);
  Task<Result<>> write_with_key(std::string key, std::string ring);
  Task<Result<>> write_identity(Identity identity);
  /// After a write that failed, and so may or may not have been made.
  Task<> recover_from(const Error& failure);
  void suspend(Error why);
  Task<> reload();

  Loop& loop_;
  Store& store_;
  RecordCodec codec_;
  Random random_;
  Kinds kinds_;
  State state_;
  NameMap<std::string> of_unknown_kinds_;
  Identity identity_;
  std::int64_t revision_ = 0;
  bool in_transaction_ = false;

  /// The changes that are on their way to the store, and those that wait for them.
  std::vector<Change> writing_;
  std::vector<Change> unwritten_;
  std::vector<Change>* diverted_ = nullptr;
  NameMap<std::weak_ptr<void>> reservations_;
  Lanes lanes_;
  std::shared_ptr<SpecialWrite> special_write_;
  KeyRingOpener open_key_ring_;
  History history_;
  /// Fails while the state cannot be trusted.
  Result<> health_;
  Error last_failure_;
  std::int64_t failures_ = 0;
  WriteTally writes_;
  Duration suspect_until_{};
  Signal committed_;
  Signal settled_;
  std::vector<Observer*> observers_;
  Scope writer_;
};

}  // namespace drover
