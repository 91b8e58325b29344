#pragma once

#include "cluster/access/access.hpp"
#include "cluster/admission.hpp"
#include "cluster/deletion.hpp"

namespace drover {

enum class Pruning : std::uint8_t { off, on };

/// The pointers are good until the transaction ends.
struct Stacked {
  std::vector<Admitted> stacks;
  /// Members that no document is about any more: those that were pruned, and those that stay.
  std::vector<const Object*> pruned;
  std::vector<const Object*> left;
};

/// Makes what has just been applied the members of the Stacks that claim it, one in each namespace.
/// An object that another Stack had is taken from it, with a warning.
Result<Stacked> form_stacks(Transaction& transaction, const std::vector<StackRequest>& claims,
                            std::vector<Admitted>& applied, Pruning pruning, const Caller& caller);

/// Deletes the members that are to go and can, and the Stack once it has none. Gives whether some must wait.
bool clear_out(Transaction& transaction, const Stack& stack, DeleteOptions options = {});

}  // namespace drover
