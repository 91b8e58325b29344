#pragma once

#include "base/result.hpp"

namespace drover {

/// The files that containers mount as /etc/resolv.conf. They outlast a reboot, since those containers do.
class ResolvFiles {
 public:
  /// `snap_folder` is as in `RuntimeCapabilities`. If it is not empty, the files are kept there.
  static Result<ResolvFiles> open(const std::string& data_folder, const std::string& snap_folder);
  static void remove_all(const std::string& data_folder);

  /// Gives the file's path.
  Result<std::string> write(std::string_view name, std::string_view text) const;

 private:
  explicit ResolvFiles(std::string folder) : folder_(std::move(folder)) {}

  std::string folder_;
};

}  // namespace drover
