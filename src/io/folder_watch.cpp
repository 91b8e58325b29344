#include "io/folder_watch.hpp"

#include <sys/inotify.h>
#include <unistd.h>

namespace drover {

Result<std::unique_ptr<FolderWatch>> FolderWatch::open(Loop& loop) {
  const int events = ::inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
  if (events < 0) return system_failure("cannot watch folders");
  return std::make_unique<FolderWatch>(loop, events);
}

Result<> FolderWatch::add(const std::string& folder) {
  const int watch = ::inotify_add_watch(events_.fd(), folder.c_str(), IN_MOVED_TO);
  if (watch < 0) return system_failure("cannot watch " + folder);
  folders_[watch] = folder;
  return {};
}

Task<std::set<std::string>> FolderWatch::next() {
  std::string buffer(16U << 10U, '\0');
  std::set<std::string> changed;
  while (changed.empty()) {
    const ssize_t count = ::read(events_.fd(), buffer.data(), buffer.size());
    if (count < 0) co_await events_.wait(Pollable::For::reading);
    for (std::string_view rest(buffer.data(), std::max<ssize_t>(count, 0)); !rest.empty();) {
      const auto* event = reinterpret_cast<const inotify_event*>(rest.data());
      rest.remove_prefix(sizeof(inotify_event) + event->len);
      if ((event->mask & IN_IGNORED) != 0) folders_.erase(event->wd);
      if (const std::string* folder = lookup(folders_, event->wd)) changed.insert(*folder);
      if ((event->mask & IN_Q_OVERFLOW) == 0) continue;
      for (const auto& [watch, folder] : folders_) changed.insert(folder);
    }
  }
  co_return changed;
}

}  // namespace drover
