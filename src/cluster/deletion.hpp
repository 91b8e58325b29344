#pragma once

#include "cluster/stopping.hpp"
#include "cluster/transaction.hpp"

namespace drover {

struct DeleteOptions {
  /// What it owns lives on, unowned.
  bool orphan = false;
  /// Do not wait for a node to say that containers have exited or that data is gone.
  bool force = false;
  /// Destroy a Volume's data too.
  bool data = false;
};

/// Deletes an object and what it owns. One that has containers or data to wait for is marked, and goes later.
Result<> delete_object(Transaction& transaction, const Object& object, DeleteOptions options = {});

/// Erases an object that has nothing left to wait for, and deletes what it alone owned.
void finish_deletion(Transaction& transaction, const Object& object);

/// Whether it still has a Workload, or Jobs that its schedule made.
bool has_work_left(const State& state, const Job& job);
/// For a container that a client of Docker has removed. Its workload goes with its last one.
void forget_container(Transaction& transaction, const Replica& replica);

/// For a node that is taken to be dead: its replicas go without word that they have exited.
void forget_replicas_on(Transaction& transaction, std::string_view node);
/// Finishes with a namespace that is being deleted, if its containers have all gone.
void finish_namespace(Transaction& transaction, std::string_view name);

void release_replica(Transaction& transaction, const Replica& replica);

}  // namespace drover
