#pragma once

#include "model/object.hpp"

namespace drover {

struct FileInfo {
  enum class Sort : std::uint8_t { missing, file, folder, other };

  Sort sort = Sort::missing;
  /// The path is a link. The other fields describe the link's target.
  bool is_link = false;
  std::int64_t mode = 0;
  std::int64_t user = 0;
  std::int64_t group = 0;
};

/// What a reader may ask of the machine that has the files, and of the cluster that they are for.
class ReaderEnvironment {
 public:
  ReaderEnvironment() = default;
  ReaderEnvironment(const ReaderEnvironment&) = delete;
  ReaderEnvironment& operator=(const ReaderEnvironment&) = delete;
  virtual ~ReaderEnvironment() = default;

  /// Reads a file, stopping one byte past `limit`. `-` is standard input.
  virtual Result<std::string> read(const std::string& path, std::size_t limit) = 0;
  virtual FileInfo look_at(const std::string& path) = 0;
  /// The names in a folder, in order.
  virtual Result<Strings> entries(const std::string& folder) = 0;
  /// An environment variable. Unlike an unset one, an empty one is returned.
  virtual std::optional<std::string> variable(const std::string& name) = 0;

  /// The cluster's objects of a kind. Empty if there is no cluster, or if the caller may not see them.
  virtual std::vector<Peek> objects(const Kind& kind, const std::string& in_namespace) = 0;
  /// The name of the node that is this machine, or nothing.
  virtual std::string own_node() = 0;
  /// Whether the caller is kept to one namespace.
  virtual bool is_confined() = 0;

  /// One object of the cluster, or an empty value if there is none.
  Peek object(const Kind& kind, const std::string& in_namespace, std::string_view name);
  /// An absolute path with no `.` or `..` in it. `~` is the home folder.
  std::string resolve(std::string_view folder, std::string_view path);
  /// `path` as a person in the working folder would write it.
  std::string shown(const std::string& path) const;

  std::string working_folder = "/";
  /// The namespace for documents that name none.
  std::string ns{default_namespace};
};

std::string folder_of(const std::string& path);
std::string last_part_of(const std::string& path);
bool is_within(std::string_view path, std::string_view folder);
/// The part of `path` below `folder`, which holds it. It is empty if the two are the same.
std::string path_below(std::string_view path, std::string_view folder);

}  // namespace drover
