#pragma once

#include "formats/conversion.hpp"

namespace drover {

/// A mount of a path of the machine that has the files.
struct Bind {
  /// What `x-drover.binds` asks for.
  enum class Mode : std::uint8_t { none, carry, pin, volume, each_node };

  Given origin;
  /// The Workload or the Job, and the name of its container that has the mount.
  Document* owner = nullptr;
  std::string container;
  /// The absolute path on the machine that has the files.
  std::string source;
  std::string target;
  bool is_read_only = false;
  /// The engine's other mount options, such as `z` and `rshared`.
  Strings options;
  /// A missing source is created as a folder.
  bool may_be_made = true;
  /// The source was written relative to the project's files, or lies among them.
  bool is_the_projects = false;
  Mode mode = Mode::none;
};

/// All the binds of one project. What becomes of one depends on the others, so a reader gathers them first.
struct ProjectBinds {
  std::string project;
  std::string folder;
  std::vector<Bind> binds;
};

/// Mounts each bind in its container, which must be in its owner by now, or refuses it; and says what it chose.
/// Binds of overlapping paths stay one tree of files if any of them is writable.
void mount_binds(Conversion& conversion, const ProjectBinds& project);

json::object& container_of(const Bind& bind);
std::string namespace_of(const Conversion& conversion, const Document& document);
/// The cluster's object with the document's kind and name. Empty if there is none.
Peek live_object_of(Conversion& conversion, const Document& document);
/// Gives an item of a `secret` or `configMap` volume the owner of a file, where that decides who can read it.
void put_owner(const FileInfo& file, json::object& item);

}  // namespace drover
