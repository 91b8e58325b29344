#pragma once

#include "cli/workloads/upload/working_folder.hpp"
#include "model/upload.hpp"

namespace drover {

/// A folder as it was when it was read.
struct PackedFolder {
  UploadSpec spec;
  /// By hash.
  NameMap<std::string> parts;
};

/// Archives the folder, cuts the archive, and compresses each part. The cuts follow the contents and not the offsets,
/// so an edit changes only the parts around it. It stops as soon as the result is over the limit.
Result<PackedFolder> pack_folder(const WorkingFolder& folder);

}  // namespace drover
