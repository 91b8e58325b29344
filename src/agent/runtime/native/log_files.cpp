#include "agent/runtime/native/log_files.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "io/files.hpp"
#include "model/docker_body.hpp"

namespace drover {
namespace {

/// As Docker reads `max-size`: a number, and perhaps k, m or g.
std::int64_t log_size_from(const std::string& text) {
  char* unit = nullptr;
  double bytes = std::strtod(text.c_str(), &unit);
  const std::size_t power = std::string_view("kmgt").find(static_cast<char>(std::tolower(*unit)));
  for (std::size_t step = 0; power != std::string_view::npos && step <= power; ++step) bytes *= 1000;
  return bytes > 0 ? static_cast<std::int64_t>(std::min(bytes, 1e15)) : default_log_file_megabytes * 1'000'000;
}

/// A line that the last run left unfinished must not run into the first one of the next.
void finish_last_line(const FileDescriptor& log, std::int64_t size) {
  std::string end(std::min<std::int64_t>(size, 16 << 10), '\0');
  if (end.empty() || ::pread(log.get(), end.data(), end.size(), size - std::ssize(end)) != std::ssize(end)) return;
  // After a crash of the host, the file may end anywhere.
  if (!end.ends_with('\n')) return (void)write_all(log.get(), "log", "\n");
  end.pop_back();
  const std::optional<LogRecord> last = LogRecord::parse(split(end, '\n').back());
  if (last && !last->ends_line)
    (void)write_all(log.get(), "log", fmt::format("{} {} F \n", last->stamp, last->is_error ? "stderr" : "stdout"));
}

}  // namespace

LogFiles::LogFiles(std::string folder, Peek config)
    : folder_(std::move(folder)),
      is_kept_(config["Type"].text() != "none"),
      bytes_of_a_file_(log_size_from(config["Config"]["max-size"].text())),
      most_files_(std::max<std::int64_t>(parse_integer(config["Config"]["max-file"].text())
                                             .value_or(config["Type"].text() == "local" ? default_log_files : 1),
                                         1)) {}

std::vector<std::int64_t> LogFiles::numbers() const {
  std::vector<std::int64_t> found;
  for (const std::string& name : names_in_folder(folder_).value_or(Strings())) {
    const std::optional<std::int64_t> number = name.starts_with("log.") ? parse_integer(name.substr(4)) : std::nullopt;
    if (number) found.push_back(*number);
  }
  std::ranges::sort(found);
  return found;
}

Result<> LogFiles::prepare() const {
  if (!is_kept_) return {};
  const std::string path = current();
  struct stat last{};
  if (::stat(path.c_str(), &last) == 0) {
    rotate();
    finish_last_line(FileDescriptor(::open(path.c_str(), O_RDWR | O_APPEND | O_CLOEXEC)), last.st_size);
    // conmon counts only what it has written itself, so short runs would fill one file without end.
    if (last.st_size >= bytes_of_a_file_ / 2) TRY(remove_file(path));
  }
  if (!FileDescriptor(::open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600)))
    return system_failure("cannot write " + path);
  rotate();
  return {};
}

void LogFiles::rotate() const {
  struct stat latest{};
  if (::stat(current().c_str(), &latest) != 0 || latest.st_nlink > 1) return;
  std::vector<std::int64_t> kept = numbers();
  kept.push_back(kept.empty() ? 1 : kept.back() + 1);
  if (::link(current().c_str(), path_of(kept.back()).c_str()) != 0) return;
  for (std::int64_t index = 0; index < std::ssize(kept) - most_files_; ++index) (void)remove_file(path_of(kept[index]));
}

std::optional<LogRecord> LogRecord::parse(std::string_view line) {
  constexpr std::size_t size_of_marks = std::string_view("stdout F ").size();
  const auto halves = cut(line, ' ');
  if (!halves || halves->second.size() < size_of_marks) return std::nullopt;
  const std::string_view rest = halves->second;
  return LogRecord{halves->first, rest.starts_with("stderr"), rest[size_of_marks - 2] == 'F',
                   rest.substr(size_of_marks)};
}

}  // namespace drover
