#pragma once

#include <vector>

#include "base/random.hpp"
#include "cluster/history.hpp"
#include "cluster/records.hpp"
#include "state/state.hpp"

namespace drover {

/// Told of each change as it is committed, before it is durable. It must not start a transaction there.
class Observer {
 public:
  virtual ~Observer() = default;
  virtual void changed(const Change& change) = 0;
  /// The state was read anew from the store, and changes that it was told of may be gone.
  virtual void reloaded() = 0;
};

/// The single writer. Transactions change the state at once, and are made durable in groups. So what is read from the
/// state must be held back, from clients and from nodes, until `durable` has returned.
class Cluster {
 public:
  Cluster(Loop& loop, Store& store, std::string cluster_key, Random random);

  /// Reads the store, and founds a cluster if it is empty.
  Task<Result<>> open();

  const State& state() const { return state_; }
  const Kinds& kinds() const { return kinds_; }
  const std::string& id() const { return id_; }
  std::int64_t revision() const { return revision_; }
  Loop& loop() const { return loop_; }
  History& history() { return history_; }

  /// Stored objects of the kind, set aside until now, enter the state.
  Result<const Kind*> add_kind(Kind kind);
  /// It must stay alive for as long as transactions are committed.
  void observe(Observer& observer) { observers_.push_back(&observer); }

  /// Waits until all that is committed now is durable. After an error it may or may not be.
  Task<Result<>> durable();
  /// Waits while the store is far behind or has failed.
  Task<> until_writable();

 private:
  friend class Transaction;

  void commit(std::vector<Change> changes);
  Task<Result<>> load();
  Result<> take_in(std::vector<Record> records);
  Task<> keep_writing();
  Task<> recover(Error cause);

  Loop& loop_;
  Store& store_;
  RecordCodec codec_;
  Random random_;
  Kinds kinds_;
  State state_;
  std::vector<Record> of_unknown_kinds_;
  std::string id_;
  std::int64_t revision_ = 0;
  bool in_transaction_ = false;

  std::vector<Change> unwritten_;
  History history_;
  /// Fails while the state cannot be trusted.
  Result<> health_;
  Error last_failure_;
  std::int64_t failures_ = 0;
  Signal committed_;
  Signal settled_;
  std::vector<Observer*> observers_;
  Scope writer_;
};

}  // namespace drover
