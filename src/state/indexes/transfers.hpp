#pragma once

#include "model/volume_transfer.hpp"
#include "state/kind_index.hpp"

namespace drover {

/// The VolumeTransfers that have not ended. A Volume is in one at most.
class TransferIndex final : public IndexOf<VolumeTransfer> {
 public:
  /// Null if the Volume is in none.
  const VolumeTransfer* of(std::string_view ns, std::string_view volume) const;
  const ObjectSet<VolumeTransfer>& bound_for(std::string_view node) const { return by_target_.at(node); }

 private:
  void file(const VolumeTransfer& transfer, Sign sign) override;

  Index<VolumeTransfer> by_volume_;
  Index<VolumeTransfer> by_target_;
};

}  // namespace drover
