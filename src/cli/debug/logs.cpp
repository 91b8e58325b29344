#include "cli/debug/logs.hpp"

#include "cli/debug/log_following.hpp"
#include "cli/output.hpp"
#include "model/job_progress.hpp"

namespace drover {
namespace {

constexpr std::int64_t most_logs_at_once = 100;

Result<Time> start_of_wanted_lines(const std::string& since, Time now) {
  if (since.empty()) return Time();
  if (const Result<Duration> age = parse_duration(since)) return now - *age;
  // The epoch stands for no time at all.
  if (const Result<Time> time = parse_time(since)) return std::max(*time, Time(1ms));
  return fail(Code::bad_request,
              "--since: {} is neither a duration, such as 10m, nor a time, such as 2030-01-31T12:00:00Z", quote(since));
}

Task<Result<>> print_as_it_is(Stream& log) {
  while (true) {
    const Result<std::string> bytes = co_await log.read();
    if (!bytes) co_return while_doing("the log was cut off", bytes.error());
    if (bytes->empty()) co_return {};
    print(*bytes);
  }
}

class LogsCommand {
 public:
  LogsCommand(Client& client, const LogsOptions& options, LogSubject& subject, Time since)
      : client_(client),
        options_(options),
        subject_(subject),
        since_(since),
        replicas_(client, subject.replica_list()) {}

  Exit run() {
    CO_TRY(co_await find_live_sources());
    const bool waits_for_replicas = options_.follow && subject_.target();
    if (options_.previous || options_.index || since_ != Time() ||
        (live_.empty() && unstarted_.empty() && !waits_for_replicas))
      CO_TRY(co_await find_kept_sources());
    style_ = {subject_.is_stack() || live_.size() + unstarted_.size() + kept_.size() > 1, options_.timestamps};
    CO_TRY_LET(code, co_await (waits_for_replicas ? follow() : print_once()));
    co_return code == exit_code::done && !unreachable_.empty() ? exit_code::done_in_part : code;
  }

 private:
  Task<Result<>> find_live_sources() {
    CO_TRY_LET(listed, co_await replicas_.next());
    std::vector<std::shared_ptr<const Replica>> replicas;
    for (const Peek item : Peek(listed.object)["items"].items()) {
      CO_TRY_LET(replica, typed<Replica>(item.members()));
      CO_TRY_LET(is_included, co_await subject_.includes(*replica));
      // A Job's replica that waits for room has nothing to say, and one that has been removed has left a kept log.
      const bool is_silent = replica->status.containers.empty() && (replica->spec.run || replica->is_stopping());
      if (is_included && !is_silent) replicas.push_back(replica);
    }
    if (std::ssize(replicas) > most_logs_at_once)
      co_return fail(Code::bad_request, "{} has {} replicas, more than the limit of {} at once; name one{}",
                     options_.target, replicas.size(), most_logs_at_once,
                     replicas.front()->spec.run ? ", or give --index N" : "");
    const auto is_kept_run = [](const auto& replica) { return replica->spec.run && replica->is_idle(); };
    if (!subject_.is_stack() && since_ == Time() && std::ranges::count_if(replicas, is_kept_run) >= most_runs_kept)
      say_to_stderr(fmt::format("note: of the runs that have ended, {} are shown; for any other, give --index N",
                                most_runs_kept));
    for (const auto& replica : replicas) {
      CO_TRY_LET(sources, co_await subject_.sources_in(*replica));
      for (LogSource& source : sources) {
        source.since = since_;
        if (source.container.id.empty()) {
          unstarted_.push_back(std::move(source));
        } else {
          live_.push_back(std::move(source));
        }
      }
    }
    // No replica has the container that was named.
    if (!replicas.empty() && live_.empty() && unstarted_.empty() && !options_.previous && since_ == Time())
      co_return Failure(subject_.absence());
    co_return {};
  }

  Task<Result<>> find_kept_sources() {
    CO_TRY_LET(kept, co_await subject_.kept_sources(live_, unreachable_));
    kept_ = std::move(kept);
    for (LogSource& source : kept_) source.since = since_;
    if (!unreachable_.empty())
      say_to_stderr(fmt::format("warning: the logs that are kept on {} cannot be read now", join_some(unreachable_)));
    if (live_.empty() && unstarted_.empty() && kept_.empty() && !(options_.follow && subject_.target()))
      co_return Failure(subject_.absence());
    if (!options_.previous) std::erase_if(kept_, [this](const LogSource& source) { return source.removed < since_; });
    co_return {};
  }

  void tell_of_missing_lines(const std::vector<LogSource>& sources) const {
    for (const LogSource& source : sources) {
      if (source.is_truncated && source.since < source.first_line && !options_.tail)
        say_to_stderr(fmt::format("note: the lines that {} wrote before {} were not kept", source.title(),
                                  format_time(source.first_line)));
    }
  }

  std::vector<LogSource> live_and_kept() const {
    std::vector<LogSource> all = kept_;
    all.insert(all.end(), live_.begin(), live_.end());
    return all;
  }

  Exit print_once() {
    std::vector<LogSource> sources = options_.previous ? previous_sources(live_, kept_) : live_and_kept();
    if (options_.previous && sources.empty())
      co_return fail(Code::not_found, "{} has no restarted container, and no kept log of a removed one",
                     options_.target);
    if (options_.previous) style_.names_source = subject_.is_stack() || sources.size() > 1;
    // Asking for the log of a container that has not been made brings the reason why.
    if (sources.empty()) sources = std::exchange(unstarted_, {});
    for (const LogSource& source : options_.previous ? std::vector<LogSource>() : unstarted_)
      say_to_stderr(fmt::format("note: {} has not started", source.title()));
    tell_of_missing_lines(sources);

    const std::size_t count = sources.size();
    if (count == 1 && !style_.names_source) {
      CO_TRY_LET(log,
                 co_await open_log(client_, sources.front(), {options_.follow, options_.timestamps, options_.tail}));
      CO_TRY(co_await print_as_it_is(*log));
      co_return exit_code::done;
    }
    const MergedLogs merged = co_await print_merged_logs(client_, std::move(sources), options_.tail, style_);
    if (merged.failures == 0) co_return exit_code::done;
    co_return merged.failures < count ? exit_code::done_in_part : exit_code::failed;
  }

  Exit follow() {
    const bool is_one_replica = subject_.target().value_or(Target()).kind == &Replica::info();
    if (is_one_replica && (!style_.names_source || live_.empty())) co_return co_await print_once();
    // What has been written so far is put in order first. That is left out for a tail, because going on from a certain
    // time makes the engine search the whole log, and for a single log, which is in order anyway.
    const bool merges_live_logs = !options_.tail && live_.size() > 1;
    tell_of_missing_lines(kept_);
    MergedLogs past =
        co_await print_merged_logs(client_, merges_live_logs ? live_and_kept() : kept_, options_.tail, style_);
    LogFollower watcher(client_, co_await CurrentLoop(), subject_, replicas_, style_);
    for (const LogSource& source : live_) watcher.add(source, past.latest_lines[source.container.id], options_.tail);
    co_return co_await watcher.run();
  }

  Client& client_;
  const LogsOptions& options_;
  LogSubject& subject_;
  Time since_;
  ListWatcher replicas_;
  std::vector<LogSource> live_;
  std::vector<LogSource> unstarted_;
  std::vector<LogSource> kept_;
  Strings unreachable_;
  LogLineStyle style_;
};

}  // namespace

Task<Result<>> print_log(Client& client, HttpRequest request, std::string prefix) {
  CO_TRY_LET(log, co_await client.open(std::move(request)));
  if (prefix.empty()) co_return co_await print_as_it_is(*log);
  LogLineReader reader(std::move(log));
  while (true) {
    CO_TRY_LET(lines, co_await reader.next());
    if (lines.empty()) co_return {};
    std::string text;
    for (const std::string_view line : lines) text.append(prefix).append(line).append("\n");
    print(text);
  }
}

Exit run_logs(Client& client, LogsOptions options) {
  CO_TRY_LET(since, start_of_wanted_lines(options.since, (co_await CurrentLoop()).now()));
  CO_TRY_LET(subject, co_await LogSubject::find(client, options));
  LogsCommand command(client, options, subject, since);
  co_return co_await command.run();
}

}  // namespace drover
