#include "state/indexes/transfers.hpp"

namespace drover {

const VolumeTransfer* TransferIndex::of(std::string_view ns, std::string_view volume) const {
  const ObjectSet<VolumeTransfer>& found = by_volume_.at(qualified(ns, volume));
  return found.empty() ? nullptr : *found.begin();
}

void TransferIndex::file(const VolumeTransfer& transfer, Sign sign) {
  if (transfer.has_ended()) return;
  by_target_.file(transfer.status.to, transfer, sign);
  for (const TransferredVolume& volume : transfer.status.volumes)
    by_volume_.file(qualified(transfer.meta.ns, volume.name), transfer, sign);
}

}  // namespace drover
