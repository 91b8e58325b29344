#pragma once

#include "cluster/transaction.hpp"

namespace drover {

enum class Contents : std::uint8_t { must_be_there, may_be_empty };

Result<> check_not_in_transfer(const State& state, const Volume& volume);

/// Makes the copy on `node` the one that the Volume stands for. The other copy is left as it is, and is stale.
/// A stale copy is taken back only under `must_be_there`, by which the caller asks for that very copy.
Result<> rebind_volume(Transaction& transaction, const Volume& volume, const std::string& node, Contents contents);

/// The binding itself, for a caller that knows better than the node's last report whether the copy `is_there`.
const Volume& bind_to_copy(Transaction& transaction, const Volume& volume, const std::string& node, bool is_there);

}  // namespace drover
