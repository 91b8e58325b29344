#include "cli/debug/log_following.hpp"

#include "cli/output.hpp"
#include "model/job.hpp"

namespace drover {

void LogFollower::add(LogSource source, std::string latest_line, std::optional<std::int64_t> tail) {
  // From the second container on, lines could mix.
  if (++added_ > 1) style_.names_source = true;
  const std::string id = source.container.id;
  Followed& followed = followed_[id] = {std::move(source), std::move(latest_line), tail};
  readers_.spawn(keep_reading(followed));
}

Task<Result<>> LogFollower::print_new_lines(Followed& followed) {
  LogSource source = followed.source;
  // The server selects by the millisecond, so the first lines may have been printed already.
  const std::string printed = followed.latest_line;
  if (!printed.empty()) source.since = parse_time(printed).value_or(source.since);
  if (followed.is_removed) source.replica_uid.clear();
  const Time opened = (co_await CurrentLoop()).now();
  CO_TRY_LET(log, co_await open_log(client_, source, {.follow = true, .timestamps = true, .tail = followed.tail}));
  // With no line to go on from, a later reading would begin with the lines that were not wanted.
  if (std::exchange(followed.tail, std::nullopt) == 0) followed.source.since = opened;
  LogLineReader reader(std::move(log));
  while (true) {
    CO_TRY_LET(lines, co_await reader.next());
    if (lines.empty()) co_return {};
    std::string output;
    for (const std::string_view line : lines) {
      const std::string_view time = timestamp_in(line);
      if (time <= printed) continue;
      style_.append(output, source, line);
      if (time > followed.latest_line) followed.latest_line = time;
    }
    print(output);
  }
}

Task<> LogFollower::keep_reading(Followed& followed) {
  const ContainerStatus& status = followed.source.container;
  // The start of the last run that was read to its end.
  Time finished_run;
  for (std::int64_t errors = 0;;) {
    const bool is_last_reading = followed.is_removed || is_ending_;
    const Time run = status.started;
    const Result<> outcome = co_await print_new_lines(followed);
    if (outcome) finished_run = run;
    const bool has_missed_lines = finished_run != status.started;
    if (!outcome && errors == 0 && (has_missed_lines || !is_last_reading))
      print_error(while_doing(followed.source.title(), outcome.error()).value());
    errors = outcome ? 0 : errors + 1;
    if (is_last_reading) {
      failures_ += !outcome && has_missed_lines ? 1 : 0;
      break;
    }
    // A log also ends when its engine restarts. So while the container is said to run, the log is opened again.
    const auto has_changed = [&] { return followed.is_removed || is_ending_ || status.started != run; };
    if (!has_changed()) co_await changed_.wait_for(back_off(1s, errors, 8s));
    while (outcome && !status.running && !has_changed()) co_await changed_.wait();
  }
  followed_.erase(std::string(status.id));
  changed_.notify();
}

void LogFollower::note_removals(const std::function<bool(const LogSource&)>& is_removed) {
  for (auto& [id, followed] : followed_) followed.is_removed |= is_removed(followed.source);
  changed_.notify();
}

Task<Result<>> LogFollower::take_replica(json::object document) {
  CO_TRY_LET(replica, typed<Replica>(std::move(document)));
  CO_TRY_LET(is_included, co_await subject_.includes(*replica));
  if (!is_included) co_return {};
  CO_TRY_LET(sources, co_await subject_.sources_in(*replica));
  for (LogSource& source : sources) {
    if (Followed* known = lookup(followed_, source.container.id)) {
      known->source.container = source.container;
    } else if (source.container.started != Time()) {
      add(std::move(source), "", std::nullopt);
    }
  }
  note_removals([&](const LogSource& source) {
    return source.replica_uid == replica->meta.uid &&
           std::ranges::count(replica->status.containers, source.container.id, &ContainerStatus::id) == 0;
  });
  co_return {};
}

Task<Result<>> LogFollower::take_list(Peek list) {
  std::set<std::string> present;
  for (const Peek replica : list["items"].items()) {
    present.insert(replica["metadata"]["uid"].text());
    CO_TRY(co_await take_replica(replica.members()));
  }
  note_removals([&](const LogSource& source) { return !present.contains(source.replica_uid); });
  co_return {};
}

Task<Result<>> LogFollower::watch_replicas() {
  while (true) {
    CO_TRY_LET(event, co_await replicas_.next());
    if (event.type == "LISTED") {
      CO_TRY(co_await take_list(Peek(event.object)));
    } else if (event.type == "DELETED") {
      const std::string uid = Peek(event.object)["metadata"]["uid"].text();
      note_removals([&](const LogSource& source) { return source.replica_uid == uid; });
    } else {
      CO_TRY(co_await take_replica(std::move(event.object)));
    }
  }
}

Task<Result<>> LogFollower::until_subject_ends(Target target) {
  const json::object object = (co_await client_.get(target)).value_or(json::object());
  for (const Peek owner : Peek(object)["metadata"]["ownerReferences"].items()) {
    if (owner["kind"].text() == Job::info().name) target = {&Job::info(), target.ns, owner["name"].text()};
  }
  ObjectWatcher watcher(client_, target);
  while (true) {
    CO_TRY_LET(document, co_await watcher.next());
    if (document.empty()) co_return {};
    if (target.kind != &Job::info()) continue;
    CO_TRY_LET(job, typed<Job>(std::move(document)));
    const JobStatus& status = job->status;
    const std::int64_t index = subject_.index().value_or(-1);
    if (status.has_ended() || status.succeeded_indexes.contains(index) || status.failed_indexes.contains(index) ||
        status.cancelled_indexes.contains(index))
      co_return {};
  }
}

Exit LogFollower::run() {
  if (const std::optional<Target> target = subject_.target(); target && target->kind != &Replica::info()) {
    CO_TRY(co_await race(until_subject_ends(*target), watch_replicas()));
    // The watch may not have told of a Job's last replica yet.
    CO_TRY_LET(list, co_await client_.call(subject_.replica_list()));
    CO_TRY(co_await take_list(Peek(list)));
  }
  is_ending_ = true;
  changed_.notify();
  while (!followed_.empty()) co_await changed_.wait();
  if (failures_ == 0) co_return exit_code::done;
  co_return failures_ < added_ ? exit_code::done_in_part : exit_code::failed;
}

}  // namespace drover
