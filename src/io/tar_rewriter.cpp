#include "io/tar_rewriter.hpp"

#include <archive.h>
#include <archive_entry.h>
#include <sys/stat.h>

#include <algorithm>
#include <climits>
#include <cstring>

namespace drover {
namespace {

constexpr std::int64_t rewritten_piece_size = 64 << 10;

}  // namespace

TarRewriter::TarRewriter(Source source, FileOwner owner, Limits limits)
    : source_(std::move(source)),
      owner_(owner),
      limits_(limits),
      reader_(archive_read_new(), archive_read_free),
      writer_(archive_write_new(), archive_write_free) {
  open_tar_writer(writer_.get(), output_);
}

Failure TarRewriter::read_failure() const {
  if (!input_) return Failure(input_.error());
  const char* cause = archive_error_string(reader_.get());
  return fail(Code::invalid, "the archive is damaged: {}", cause == nullptr ? "it ends too soon" : cause);
}

Result<> TarRewriter::open() {
  const auto read = [](archive* /*reader*/, void* self, const void** bytes) -> la_ssize_t {
    auto& rewriter = *static_cast<TarRewriter*>(self);
    rewriter.input_ = rewriter.source_();
    if (!rewriter.input_) return ARCHIVE_FATAL;
    *bytes = rewriter.input_->data();
    return std::ssize(*rewriter.input_);
  };
  is_open_ = true;
  archive_read_support_format_tar(reader_.get());
  archive_read_support_format_empty(reader_.get());
  if (archive_read_open(reader_.get(), this, nullptr, read, nullptr) != ARCHIVE_OK) return read_failure();
  return {};
}

Result<> TarRewriter::admit_name(std::string name, bool is_folder) {
  if (is_folder && name.ends_with('/')) name.pop_back();
  const std::size_t slash = name.rfind('/');
  const std::string last = slash == std::string::npos ? name : name.substr(slash + 1);
  const bool has_folder = slash == std::string::npos || folders_.contains(name.substr(0, slash));
  if (!has_folder || last.empty() || last == "." || last == ".." || name.size() >= PATH_MAX)
    return fail(Code::invalid, "{} is not inside a folder of the archive", quote(name));
  if (!names_.insert(name).second) return fail(Code::invalid, "the archive has {} twice", quote(name));
  if (is_folder) folders_.insert(std::move(name));
  return {};
}

Result<> TarRewriter::begin_entry() {
  archive_entry* given = nullptr;
  const int outcome = archive_read_next_header(reader_.get(), &given);
  if (outcome == ARCHIVE_EOF) {
    archive_write_close(writer_.get());
    is_closed_ = true;
    return {};
  }
  // A warning only says that a name is not in the locale's characters. Its bytes are kept.
  if (outcome < ARCHIVE_WARN || archive_entry_pathname(given) == nullptr) return read_failure();
  const char* name = archive_entry_pathname(given);
  const mode_t type = archive_entry_filetype(given);
  const char* target = archive_entry_symlink(given);
  const bool is_link = S_ISLNK(type) && target != nullptr && std::strlen(target) < PATH_MAX;
  if (archive_entry_hardlink(given) != nullptr || (!S_ISREG(type) && !S_ISDIR(type) && !is_link))
    return fail(Code::invalid, "{} is not a file, a folder or a symbolic link", quote(name));
  TRY(admit_name(name, S_ISDIR(type)));
  unread_ = S_ISREG(type) ? archive_entry_size(given) : 0;
  if (--limits_.entries < 0 || unread_ > limits_.bytes)
    return fail(Code::too_large, "the archive holds more than is allowed");
  limits_.bytes -= unread_;

  const std::unique_ptr<archive_entry, void (*)(archive_entry*)> header(archive_entry_new(), archive_entry_free);
  archive_entry_copy_pathname(header.get(), name);
  archive_entry_set_mode(header.get(), type | (archive_entry_perm(given) & ACCESSPERMS));
  archive_entry_set_mtime(header.get(), archive_entry_mtime(given), 0);
  archive_entry_set_uid(header.get(), owner_.user);
  archive_entry_set_gid(header.get(), owner_.group);
  archive_entry_set_size(header.get(), unread_);
  if (is_link) archive_entry_copy_symlink(header.get(), target);
  if (archive_write_header(writer_.get(), header.get()) < ARCHIVE_WARN)
    return fail(Code::invalid, "cannot pack {}", quote(name));
  return {};
}

Result<> TarRewriter::copy_contents() {
  std::string bytes(std::min(unread_, rewritten_piece_size), '\0');
  const la_ssize_t count = archive_read_data(reader_.get(), bytes.data(), bytes.size());
  if (count <= 0) return read_failure();
  archive_write_data(writer_.get(), bytes.data(), count);
  unread_ -= count;
  return {};
}

Result<std::string> TarRewriter::next() {
  if (!is_open_) TRY(open());
  while (!is_closed_ && std::ssize(output_) < rewritten_piece_size) TRY(unread_ > 0 ? copy_contents() : begin_entry());
  return std::exchange(output_, {});
}

}  // namespace drover
