#include "cli/client/transfers.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <csignal>

#include "api/common/status.hpp"
#include "base/waiting.hpp"
#include "cli/output.hpp"
#include "io/process.hpp"
#include "io/terminal.hpp"
#include "wire/upload.hpp"

namespace drover {
namespace {

Task<Result<std::int64_t>> save(Stream& source, const DraftFile* file) {
  for (std::int64_t size = 0;;) {
    Result<std::string> bytes = co_await source.read();
    if (!bytes) co_return while_doing("it was cut off", bytes.error());
    if (bytes->empty()) co_return size;
    size += std::ssize(*bytes);
    if (file == nullptr) print(*bytes);
    if (file != nullptr) CO_TRY(file->append(*bytes));
  }
}

}  // namespace

Task<Result<std::int64_t>> download(Client& client, HttpRequest request, std::string path) {
  if (path == "-") {
    if (is_terminal(STDOUT_FILENO))
      co_return fail(Code::bad_request, "this is not for a terminal; name a file, or redirect the output");
    CO_TRY_LET(reply, co_await client.open(std::move(request)));
    co_return co_await save(*reply, nullptr);
  }
  // So that the draft is removed.
  Signals ended(co_await CurrentLoop(), {SIGINT, SIGTERM, SIGHUP});
  const Error interrupted{Code::failed, "interrupted"};
  CO_TRY_LET(file, DraftFile::begin(path));
  CO_TRY_LET(reply, co_await unless(ended.next(), interrupted, client.open(std::move(request))));
  CO_TRY_LET(size, co_await unless(ended.next(), interrupted, save(*reply, &file)));
  CO_TRY(file.finish());
  co_return size;
}

Result<FileDescriptor> open_input(const std::string& path) {
  if (path != "-" && is_folder(path)) return fail(Code::bad_request, "cannot read {}: it is a folder", path);
  FileDescriptor input(path == "-" ? ::dup(STDIN_FILENO) : ::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!input) return fail(Code::bad_request, "{}", system_failure("cannot read " + path).value().message);
  return input;
}

Task<Result<>> upload(Client& client, HttpRequest request, const FileDescriptor& input) {
  request.headers = upgrade_headers(wire::upload_protocol);
  CO_TRY_LET(connection, co_await client.open(std::move(request)));
  co_return co_await wire::send_upload(
      *connection, [&]() -> Task<Result<std::string>> { co_return read_all(input.get(), "the file", 256U << 10U); });
}

}  // namespace drover
