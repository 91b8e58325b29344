#pragma once

#include <functional>
#include <memory>
#include <set>

#include "io/archive.hpp"

namespace drover {

/// Copies a tar archive that is not trusted, piece by piece, and gives all that is in it to one owner. The copy has
/// only files, folders and symbolic links, with no setuid bits. Each is inside a folder that came before it, so
/// unpacking the copy writes nothing through a link or outside.
class TarRewriter {
 public:
  /// Gives the archive's pieces, and then an empty one.
  using Source = std::function<Result<std::string>()>;

  struct Limits {
    std::int64_t entries = 0;
    /// Of the files' contents together.
    std::int64_t bytes = 0;
  };

  TarRewriter(Source source, FileOwner owner, Limits limits);
  TarRewriter(const TarRewriter&) = delete;
  TarRewriter& operator=(const TarRewriter&) = delete;

  /// The next piece, or an empty one after the last.
  Result<std::string> next();

 private:
  Result<> open();
  Result<> begin_entry();
  Result<> admit_name(std::string name, bool is_folder);
  Result<> copy_contents();
  Failure read_failure() const;

  Source source_;
  FileOwner owner_;
  /// What is left of them.
  Limits limits_;
  Result<std::string> input_;
  std::string output_;
  std::set<std::string, std::less<>> names_;
  std::set<std::string, std::less<>> folders_;
  std::int64_t unread_ = 0;
  bool is_open_ = false;
  bool is_closed_ = false;
  std::unique_ptr<archive, int (*)(archive*)> reader_;
  /// Declared last, since freeing it writes to `output_`.
  std::unique_ptr<archive, int (*)(archive*)> writer_;
};

}  // namespace drover
