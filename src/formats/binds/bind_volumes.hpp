#pragma once

#include "formats/binds/binds.hpp"

namespace drover {

/// The Volumes that stand for a project's bound paths. Each records its path in an annotation, relative to the project,
/// so that a later apply finds it from any checkout, whichever services mount which part of it by then.
class BindVolumes {
 public:
  BindVolumes(Conversion& conversion, const ProjectBinds& project);

  /// Whether the cluster has a Volume for the path, for a folder above it or for something in it.
  bool overlaps(const std::string& ns, const std::string& path) const;
  /// `root` is the outermost bound path that holds the bind's source. It gets a Volume unless one holds the source.
  void mount(const Bind& bind, const Bind& root);

 private:
  struct Known {
    std::string ns;
    std::string name;
    /// The bound path on this machine.
    std::string path;
    bool is_file = false;
    json::object annotations;
    /// A path outside the project is one folder for all projects, so its Volume may be a member of another Stack.
    bool is_borrowed = false;
    /// Null until a container mounts the Volume.
    Seed* seed = nullptr;
  };

  Known& add(const Bind& root);
  void mount_part(const Bind& bind, Known& volume, const std::string& sub_path, const std::string& target);

  Conversion& conversion_;
  const ProjectBinds& project_;
  std::deque<Known> volumes_;
};

/// A name for what stands for a bound path. It is the same in every checkout of the project.
std::string bind_volume_name(Conversion& conversion, const ProjectBinds& project, const Bind& bind);

}  // namespace drover
