#pragma once

#include "base/waiting.hpp"
#include "cli/debug/log_printing.hpp"

namespace drover {

/// Prints the lines of a subject's containers as they are written, through restarts, deploys and a node's absence.
class LogFollower {
 public:
  /// `replicas` has given the subject's list of replicas, and nothing since.
  LogFollower(Client& client, Loop& loop, LogSubject& subject, ListWatcher& replicas, LogLineStyle style)
      : client_(client), subject_(subject), replicas_(replicas), style_(style), readers_(loop) {}

  /// Follows a container from after its line of the time `latest_line`, or if that is empty, from its `tail`.
  void add(LogSource source, std::string latest_line, std::optional<std::int64_t> tail);

  /// Ends once the subject has been deleted, or as a Job has ended, and its last lines are printed. For one replica,
  /// it ends when the containers exit.
  Exit run();

 private:
  struct Followed {
    LogSource source;
    std::string latest_line;
    std::optional<std::int64_t> tail;
    bool is_removed = false;
  };

  Task<Result<>> watch_replicas();
  Task<Result<>> until_subject_ends(Target target);
  Task<Result<>> take_list(Peek list);
  Task<Result<>> take_replica(json::object document);
  void note_removals(const std::function<bool(const LogSource&)>& is_removed);
  Task<> keep_reading(Followed& followed);
  Task<Result<>> print_new_lines(Followed& followed);

  Client& client_;
  LogSubject& subject_;
  ListWatcher& replicas_;
  LogLineStyle style_;
  /// By container id.
  NameMap<Followed> followed_;
  std::size_t added_ = 0;
  std::size_t failures_ = 0;
  bool is_ending_ = false;
  Signal changed_;
  Scope readers_;
};

}  // namespace drover
