#pragma once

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

/// For a node that is taken to be dead: its replicas go without word that they have exited.
void forget_replicas_on(Transaction& transaction, std::string_view node);
/// Finishes with a namespace that is being deleted, if its containers have all gone.
void finish_namespace(Transaction& transaction, std::string_view name);

enum class Successor : std::uint8_t { none, due };

/// The one way into the stop state machine. A replica that has no node has nothing to stop, and is erased.
void begin_stop(Transaction& transaction, const Replica& replica, std::string_view reason,
                Successor successor = Successor::none);
void release_replica(Transaction& transaction, const Replica& replica);

}  // namespace drover
