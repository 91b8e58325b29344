#include "io/confined_transfers.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/relay.hpp"
#include "base/waiting.hpp"
#include "io/confinement.hpp"
#include "io/digest.hpp"
#include "io/socket.hpp"

namespace drover {
namespace {

/// A stream, and its other end for a job. That closes when the job has let go of it.
Result<std::pair<StreamPtr, std::shared_ptr<FileDescriptor>>> link_to_job(Loop& loop) {
  TRY_LET(ends, socket_pair(loop));
  ::fcntl(ends.second.get(), F_SETFL, 0);
  return std::pair(std::move(ends.first), std::make_shared<FileDescriptor>(std::move(ends.second)));
}

/// Keeps the first piece, which shows whether there is an archive at all.
struct Packing {
  explicit Packing(Loop& loop) : job(loop) {}

  Task<> run(Task<Result<>> packing) {
    outcome = co_await packing;
    ended.notify();
  }

  Task<Result<>> until_ended() {
    while (!outcome) co_await ended.wait();
    co_return outcome.value_or(Result<>());
  }

  StreamPtr archive;
  std::string first_piece;
  std::optional<Result<>> outcome;
  Signal ended;
  Scope job;
};

Task<Result<>> send_packed(std::shared_ptr<Packing> packing, Stream& sink) {
  CO_TRY(co_await sink.write(packing->first_piece));
  CO_TRY(co_await copy_leaving_open(*packing->archive, sink));
  co_return co_await packing->until_ended();
}

/// A failure of `from` is left in `outcome`. One of `job` is for the job itself to tell.
Task<> feed_job(Stream& from, Stream& job, Result<>& outcome) {
  while (true) {
    const Result<std::string> bytes = co_await from.read();
    if (!bytes) outcome = Failure(bytes.error());
    if (!bytes || bytes->empty() || !co_await job.write(*bytes)) break;
  }
  job.finish_writing();
}

}  // namespace

Confine confined_to(std::string folder) {
  return [folder = std::move(folder)] { return confine_thread_to(folder); };
}

Task<Result<StreamPtr>> read_confined_tar(JobThreads& threads, Confine confine, std::string path, std::string name) {
  Loop& loop = co_await CurrentLoop();
  CO_TRY_LET(link, link_to_job(loop));
  const auto packing = std::make_shared<Packing>(loop);
  packing->archive = std::move(link.first);
  packing->job.spawn(
      packing->run(threads.run<Result<>>([confine, path, name, output = std::move(link.second)]() -> Result<> {
        TRY(confine());
        if (struct stat found{}; ::lstat(path.c_str(), &found) != 0)
          return fail(Code::not_found, "there is no {}", quote(path));
        return pack_tree(path, name, *output);
      })));
  CO_TRY_LET(first_piece, co_await packing->archive->read());
  if (first_piece.empty()) CO_TRY(co_await packing->until_ended());
  packing->first_piece = std::move(first_piece);
  co_return produced_by(loop, [packing](Stream& sink) { return send_packed(packing, sink); });
}

Task<Result<std::string>> write_confined_tar(JobThreads& threads, Confine confine, Stream& tar, std::string folder,
                                             Unpacking how) {
  Loop& loop = co_await CurrentLoop();
  CO_TRY_LET(link, link_to_job(loop));
  Result<> fed;
  Scope feeding(loop);
  feeding.spawn(feed_job(tar, *link.first, fed));
  Result<std::string> unpacked = co_await threads.run<Result<std::string>>(
      [confine, folder, how, input = std::move(link.second)]() -> Result<std::string> {
        TRY(confine());
        if (!is_folder(folder)) return fail(Code::not_found, "there is no folder {}", quote(folder));
        return unpack_tree(*input, folder, how);
      });
  CO_TRY(fed);
  co_return unpacked;
}

Task<Result<std::string>> write_file_from(JobThreads& threads, Stream& source, std::string path, std::int64_t limit) {
  Loop& loop = co_await CurrentLoop();
  CO_TRY_LET(link, link_to_job(loop));
  Result<> fed;
  Scope feeding(loop);
  feeding.spawn(feed_job(source, *link.first, fed));
  Result<std::string> digest =
      co_await threads.run<Result<std::string>>([path, limit, input = std::move(link.second)]() -> Result<std::string> {
        const FileDescriptor file(::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
        if (!file) return system_failure("cannot write " + path);
        Digester digester;
        std::string buffer(256U << 10U, '\0');
        for (std::int64_t size = 0;;) {
          const ssize_t count = ::read(input->get(), buffer.data(), buffer.size());
          if (count <= 0) return digester.finish();
          size += count;
          if (size > limit) return fail(Code::too_large, "it is larger than the {} bytes that it should have", limit);
          digester.add({buffer.data(), static_cast<std::size_t>(count)});
          TRY(write_all(file.get(), path, {buffer.data(), static_cast<std::size_t>(count)}));
        }
      });
  CO_TRY(fed);
  co_return digest;
}

}  // namespace drover
