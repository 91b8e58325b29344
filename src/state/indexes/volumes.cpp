#include "state/indexes/volumes.hpp"

namespace drover {

void VolumeIndex::file(const Volume& volume, Sign sign) {
  const VolumeStatus& status = volume.status;
  if (status.host_paths.empty()) by_engine_name_.file(volume.on_engine().engine_name, volume, sign);
  if (volume.meta.is_being_deleted()) being_destroyed_.file(status.node, volume, sign);
  if (!status.seen && !status.node.empty() && status.host_paths.empty()) unseen_.file(status.node, volume, sign);
  if (status.identity_slot.empty()) return;
  by_identity_.file(qualified(volume.meta.ns, status.identity_slot), volume, sign);
  by_workload_.file(qualified(volume.meta.ns, status.workload), volume, sign);
}

}  // namespace drover
