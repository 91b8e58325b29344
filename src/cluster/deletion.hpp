#pragma once

#include <limits>

#include "cluster/stopping.hpp"
#include "cluster/transaction.hpp"

namespace drover {

struct DeleteOptions {
  /// What the object owns lives on, unowned.
  bool orphan = false;
  /// Do not wait for a node to say that containers have exited or that data is gone.
  bool force = false;
  /// Destroy a Volume's data too.
  bool data = false;
  /// Once the transaction has this many steps, a deletion that takes much else with it stops, and leaves its object
  /// marked. Deleting that again goes on from there.
  std::size_t budget = std::numeric_limits<std::size_t>::max();
};

/// Deletes an object and what it owns. An object with containers or data to wait for is marked, and goes later.
Result<> delete_object(Transaction& transaction, const Object& object, DeleteOptions options = {});

/// Sets the object's `deletionTimestamp`, unless it has one.
void mark_deleted(Transaction& transaction, const Object& object);
/// Erases an object that has nothing left to wait for, and deletes what it alone owned.
void finish_deletion(Transaction& transaction, const Object& object);

/// A copy of an index's members, which stays good while deletions change the index.
template <class T>
std::vector<const T*> snapshot_of(const ObjectSet<T>& objects) {
  return {objects.begin(), objects.end()};
}

// The rest are defined with their kinds, in kinds/.

/// Whether the Job still has a Workload, or Jobs that its schedule made.
bool has_work_left(const State& state, const Job& job);
/// For a container that a client of Docker has removed. Its workload goes with its last one.
void forget_container(Transaction& transaction, const Replica& replica);

/// For a node that is taken to be dead: its replicas go without word that they have exited.
void forget_replicas_on(Transaction& transaction, std::string_view node);
/// Goes on with a namespace that is being deleted, and finishes with it if its containers have all gone. Gives whether
/// it stopped because the transaction had `budget` steps.
bool finish_namespace(Transaction& transaction, std::string_view name, std::size_t budget);

/// Takes a replica from its workload. It runs on as an orphan.
void release_replica(Transaction& transaction, const Replica& replica);

}  // namespace drover
