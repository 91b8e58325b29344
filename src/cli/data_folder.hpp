#pragma once

#include <string>

#include "io/files.hpp"

namespace drover {

/// A server's folder, which one process at a time may have open.
class DataFolder {
 public:
  static Result<DataFolder> open(const std::string& path);

  std::string store_path() const { return path_ + "/drover.db"; }
  std::string socket_path() const { return path_ + "/drover.sock"; }
  /// Made for a new cluster, and never again: another key would not open the store.
  Result<std::string> cluster_key() const;
  /// The name that the node was first given, since its containers carry it. `asked` may be empty.
  Result<std::string> node_name(const std::string& asked) const;

 private:
  DataFolder(std::string path, FileDescriptor lock) : path_(std::move(path)), lock_(std::move(lock)) {}

  std::string path_;
  FileDescriptor lock_;
};

}  // namespace drover
