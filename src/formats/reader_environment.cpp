#include "formats/reader_environment.hpp"

#include <filesystem>

namespace drover {

Peek ReaderEnvironment::object(const Kind& kind, const std::string& in_namespace, std::string_view name) {
  for (const Peek one : objects(kind, in_namespace)) {
    if (one["metadata"]["name"].text() == name) return one;
  }
  return {};
}

std::string ReaderEnvironment::resolve(std::string_view folder, std::string_view path) {
  std::string given(path);
  if (path == "~" || path.starts_with("~/")) given.replace(0, 1, variable("HOME").value_or("/"));
  return (std::filesystem::path(folder) / given / "").lexically_normal().parent_path();
}

std::string ReaderEnvironment::shown(const std::string& path) const {
  return path != working_folder && working_folder != "/" && is_within(path, working_folder)
             ? path.substr(working_folder.size() + 1)
             : path;
}

std::string folder_of(const std::string& path) { return std::filesystem::path(path).parent_path(); }

std::string last_part_of(const std::string& path) { return std::filesystem::path(path).filename(); }

bool is_within(std::string_view path, std::string_view folder) {
  return path.starts_with(folder) &&
         (path.size() == folder.size() || folder.ends_with('/') || path[folder.size()] == '/');
}

std::string path_below(std::string_view path, std::string_view folder) {
  const std::string_view rest = path.substr(folder.size());
  return std::string(rest.substr(rest.starts_with('/') ? 1 : 0));
}

}  // namespace drover
