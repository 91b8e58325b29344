#pragma once

#include <set>

#include "cli/client/stack_work.hpp"
#include "cli/debug/logs.hpp"
#include "model/replica.hpp"

namespace drover {

/// The log of one container. It is read from the engine while the container exists, and afterwards from the copy that
/// the node has kept.
struct LogSource {
  std::string ns;
  std::string workload;
  std::string revision;
  std::string replica;
  /// Empty if the container is known to have been removed.
  std::string replica_uid;
  std::string node;
  /// For a removed container, only the name and the id are set.
  ContainerStatus container;
  /// The container has exited, and waits to be started again.
  bool is_backing_off = false;
  /// Other containers of the replica are shown too.
  bool has_siblings = false;

  /// The next three fields are set only for a removed container.
  Time first_line;
  Time removed;
  bool is_truncated = false;

  /// The part of the log that is wanted.
  Time since;
  Time until;

  /// The prefix of this container's lines in merged output.
  std::string title() const { return has_siblings ? qualified(replica, container.name) : replica; }
};

struct LogReading {
  bool follow = false;
  bool timestamps = false;
  std::optional<std::int64_t> tail;
};
Task<Result<StreamPtr>> open_log(Client& client, LogSource source, LogReading reading);

/// What `drover logs NAME` is about: a Stack, a workload, a Job or a replica, which may have been deleted.
class LogSubject {
 public:
  static Task<Result<LogSubject>> find(Client& client, const LogsOptions& options);

  /// The live object, or nothing if the subject has been deleted.
  const std::optional<Target>& target() const { return target_; }
  bool is_stack() const { return stack_ != nullptr; }
  const std::optional<std::int64_t>& index() const { return options_.index; }
  /// The error to report if the subject has no logs at all.
  const Error& absence() const { return absence_; }

  /// The request that lists the subject's replicas. For a Stack it lists the whole namespace, and `includes` filters.
  HttpRequest replica_list() const;
  Task<Result<bool>> includes(const Replica& replica);
  /// The replica's chosen containers, whether or not they have started.
  Task<Result<std::vector<LogSource>>> sources_in(const Replica& replica);

  /// The kept logs of its removed containers, oldest first. `live` is what `sources_in` has returned. The names of the
  /// nodes that could not be asked are added to `unreachable`.
  Task<Result<std::vector<LogSource>>> kept_sources(const std::vector<LogSource>& live, Strings& unreachable);

 private:
  LogSubject(Client& client, const LogsOptions& options) : client_(client), options_(options) {}

  Task<Result<>> find_stack(std::string name);
  /// Refuses an index that the subject does not have.
  Task<Result<>> find_index(std::int64_t index);
  Task<Result<>> list_stack_work();
  Task<Result<Strings>> chosen_containers(const Replica& replica);

  Client& client_;
  const LogsOptions& options_;
  std::optional<Target> target_;
  Error absence_;
  std::unique_ptr<StackWork> stack_;
  std::set<std::string> workloads_;
  std::string replica_;
  /// Logs that were kept before this time are those of an earlier Job of the same name.
  Time job_created_;
  /// By revision.
  NameMap<Strings> chosen_containers_;
};

/// What ran before what runs now. For each workload that is whichever ended later: the earlier runs of its restarted
/// containers, or its removed replicas of the revision that last lost one.
std::vector<LogSource> previous_sources(const std::vector<LogSource>& live, const std::vector<LogSource>& kept);

}  // namespace drover
