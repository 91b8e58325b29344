#pragma once

#include "cluster/transaction.hpp"

namespace drover {

enum class Contents : std::uint8_t { must_be_there, may_be_empty };

/// Makes the copy on `node` the one that the Volume stands for. The other copy is left as it is, and is stale.
/// A stale copy is taken back only under `must_be_there`, by which the caller asks for that very copy.
Result<> rebind_volume(Transaction& transaction, const Volume& volume, const std::string& node, Contents contents);

}  // namespace drover
