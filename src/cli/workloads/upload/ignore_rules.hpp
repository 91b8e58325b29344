#pragma once

#include <memory>
#include <set>

#include "base/result.hpp"
#include "base/task.hpp"
#include "base/text.hpp"
#include "formats/git_ignore.hpp"

namespace drover {

/// What git would leave out of one folder. Paths are absolute, and have no links in their folders.
class IgnoreRules {
 public:
  /// For the top of an upload. In a repository the rules of the folders above it count too, unless they ignore the top
  /// itself, which the user has asked for by name.
  static Task<Result<IgnoreRules>> for_top(std::string folder);
  /// For a folder inside this one. A nested repository or a submodule starts anew, with its own rules.
  Task<Result<IgnoreRules>> enter(std::string folder) const;

  /// A file that git tracks is never ignored, nor are the folders on the way to it.
  bool leaves_out(const std::string& path, bool is_folder) const;

 private:
  struct Source {
    /// Ends in a slash.
    std::string folder;
    std::shared_ptr<const GitIgnore> patterns;
  };

  static Task<Result<IgnoreRules>> for_root(std::string folder);
  Result<> add_file(const std::string& file, const std::string& folder);
  Result<> add_gitignore_of(const std::string& folder);
  bool is_ignored(const std::string& path, bool is_folder) const;

  /// A later one overrules an earlier.
  std::vector<Source> sources_;
  /// The files that git tracks although a pattern ignores them, and their folders.
  std::shared_ptr<const std::set<std::string>> tracked_ = std::make_shared<std::set<std::string>>();
  /// Set in a folder that is ignored, and is entered only for its tracked files.
  bool ignores_all_ = false;
};

}  // namespace drover
