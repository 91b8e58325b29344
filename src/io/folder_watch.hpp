#pragma once

#include <map>
#include <set>

#include "base/text.hpp"
#include "io/event_loop.hpp"

namespace drover {

/// Tells when a file has been renamed into one of some folders.
class FolderWatch {
 public:
  static Result<std::unique_ptr<FolderWatch>> open(Loop& loop);
  FolderWatch(Loop& loop, int fd) : events_(loop, fd) {}

  /// The folder is watched until it is removed.
  Result<> add(const std::string& folder);
  /// The folders in which that has happened since the last call returned.
  Task<std::set<std::string>> next();

 private:
  Pollable events_;
  std::map<int, std::string> folders_;
};

}  // namespace drover
