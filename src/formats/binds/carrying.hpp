#pragma once

#include "formats/binds/binds.hpp"

namespace drover {

/// Carries small read-only binds along in Secrets, so that their services run on any node and a change rolls them.
class Carrier {
 public:
  explicit Carrier(Conversion& conversion) : conversion_(conversion) {}

  /// Copies the bind's files into a Secret and mounts that. On an error, which says why, nothing has been added.
  Result<> carry(const Bind& bind);
  /// Adds the mount points for nested mounts, which an engine cannot create inside a read-only mount. Call this after
  /// all binds are mounted.
  void make_mount_points();

 private:
  struct Folder {
    const Bind* bind = nullptr;
    std::string volume;
    Document* secret = nullptr;
  };

  Conversion& conversion_;
  std::vector<Folder> folders_;
};

}  // namespace drover
