#pragma once

#include "cli/client/client.hpp"

namespace drover {

struct UploadRequest {
  /// As it was typed.
  std::string folder;
  /// Where the containers get it. Empty for the default.
  std::string workdir;
  /// List the files, and send nothing.
  bool dry_run = false;
};

/// Creates the Job, with a snapshot of the folder as its working directory. `document` gains the mount. The server
/// checks the Job before any file is sent, and no Upload is left if it is refused.
Task<Result<json::object>> submit_with_upload(Client& client, UploadRequest request, json::object& document);

}  // namespace drover
