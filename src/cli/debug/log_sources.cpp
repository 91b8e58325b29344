#include "cli/debug/log_sources.hpp"

#include "cli/client/targets.hpp"
#include "model/job.hpp"
#include "model/stack.hpp"
#include "wire/kept_logs.hpp"

namespace drover {
namespace {

std::string kept_logs_path(std::string_view ns) {
  return fmt::format("/apis/drover.dev/v1/namespaces/{}/keptlogs", escape_segment(ns));
}

std::string workload_of_job(std::string_view name) {
  Job job;
  job.meta.name = name;
  return job.workload_name();
}

/// Of the kept logs of one replica, those of the containers that `live` has too. Failing that, those of its main
/// containers, and failing that, those of its init containers, which are then what went wrong.
void keep_usual_containers(std::vector<wire::KeptLog>& logs, const std::vector<LogSource>& live) {
  const auto narrow_to = [&](const auto& is_wanted) {
    if (std::ranges::any_of(logs, is_wanted)) std::erase_if(logs, std::not_fn(is_wanted));
  };
  narrow_to([](const wire::KeptLog& log) { return !log.is_init; });
  narrow_to([&](const wire::KeptLog& log) {
    return std::ranges::any_of(live, [&](const LogSource& source) {
      return source.workload == log.workload && source.container.name == log.container;
    });
  });
}

/// The part of a restarted container's log that its last finished run wrote. Nothing if it has not been restarted.
std::optional<LogSource> previous_run_of(LogSource source) {
  const ContainerStatus& status = source.container;
  if (source.is_backing_off) {
    source.since = std::max(source.since, status.log_start);
  } else if (status.log_start != Time() || status.restarts > 0) {
    source.since = std::max(source.since, status.previous_log_start);
    source.until = status.log_start == Time() ? status.started : status.log_start;
  } else {
    return std::nullopt;
  }
  return source;
}

}  // namespace

Task<Result<StreamPtr>> open_log(Client& client, LogSource source, LogReading reading) {
  Pairs query{{"timestamps", reading.timestamps ? "true" : ""}};
  if (reading.tail) query.emplace_back("tailLines", std::to_string(*reading.tail));
  if (source.since != Time()) query.emplace_back("sinceTime", format_time(source.since));
  if (source.until != Time()) query.emplace_back("untilTime", format_time(source.until));

  HttpRequest kept{"GET", qualified(kept_logs_path(source.ns), escape_segment(source.container.id)), query};
  kept.query.emplace_back("node", source.node);
  if (source.replica_uid.empty()) co_return co_await client.open(std::move(kept));

  query.insert(
      query.end(),
      {{"container", source.container.name}, {"uid", source.replica_uid}, {"follow", reading.follow ? "true" : ""}});
  const Target replica{&Replica::info(), source.ns, source.replica};
  Result<StreamPtr> live = co_await client.open({"GET", replica.path() + "/log", query});
  if (live || source.container.id.empty() || live.error().code == Code::unavailable) co_return std::move(live);
  // The container may have been removed since it was listed.
  Result<StreamPtr> copy = co_await client.open(std::move(kept));
  co_return copy ? std::move(copy) : std::move(live);
}

Task<Result<>> LogSubject::list_stack_work() {
  for (const Kind* kind : std::array{&Workload::info(), &Job::info()}) {
    CO_TRY_LET(listed, co_await client_.get(client_.target(*kind)));
    for (const Peek work : Peek(listed)["items"].items()) {
      CO_TRY_LET(is_included, co_await stack_->includes(work["metadata"]));
      const std::string name = work["metadata"]["name"].text();
      if (is_included) workloads_.insert(kind == &Job::info() ? workload_of_job(name) : name);
    }
  }
  co_return {};
}

Task<Result<>> LogSubject::find_stack(std::string name) {
  CO_TRY_LET(stack, stack_called(client_, name));
  stack_ = std::make_unique<StackWork>(client_, stack.name);
  if (const Result<json::object> found = co_await client_.get(stack); !found) co_return Failure(found.error());
  target_ = stack;
  co_return co_await list_stack_work();
}

Task<Result<>> LogSubject::find_index(std::int64_t index) {
  const Target target = target_.value_or(Target());
  const json::object workload =
      target.kind == &Workload::info() ? (co_await client_.get(target)).value_or(json::object()) : json::object();
  const std::vector<Peek> owners = Peek(workload)["metadata"]["ownerReferences"].items();
  if (owners.empty() || owners.front()["kind"].text() != Job::info().name)
    co_return fail(Code::bad_request, "--index: {} is not a Job", options_.target);
  CO_TRY_LET(job, co_await fetch_typed<Job>(client_, owners.front()["name"].text()));
  const std::optional<JobArray>& array = job->spec.array;
  if (array ? !array->indexes.contains(index) : index >= job->spec.wanted())
    co_return fail(Code::bad_request, "--index: {} has no index {}; it has {}", job->title(), index,
                   array ? array->indexes.short_text() : fmt::format("0-{}", job->spec.wanted() - 1));
  job_created_ = job->meta.created;
  absence_ = {Code::not_found,
              fmt::format("index {} of {} {}", index, job->title(),
                          job->status.started_indexes.contains(index)
                              ? "has no log: its container has not started, or its node keeps that log no longer"
                              : "has not started")};
  co_return {};
}

Task<Result<LogSubject>> LogSubject::find(Client& client, const LogsOptions& options) {
  LogSubject subject(client, options);
  const auto [kind_word, name] =
      cut(options.target, '/').value_or(std::pair<std::string_view, std::string_view>("", options.target));
  const Kind* kind = kind_word.empty() ? nullptr : client.kinds().called(kind_word).value_or(nullptr);
  Result<> found;
  if (kind == &Stack::info()) {
    found = co_await subject.find_stack(std::string(name));
  } else if (const Result<Target> target = co_await find_workload_or_replica(client, options.target)) {
    subject.target_ = *target;
    if (target->kind == &Replica::info()) subject.replica_ = target->name;
    if (target->kind == &Workload::info()) subject.workloads_ = {target->name};
  } else {
    found = Failure(target.error());
  }
  if (found) {
    subject.absence_ = {Code::not_found, fmt::format("{} has no replicas, and no kept logs", options.target)};
    if (options.index) CO_TRY(co_await subject.find_index(*options.index));
    co_return subject;
  }
  if (found.error().code != Code::not_found) co_return Failure(found.error());

  // The subject may have been deleted, and still have kept logs.
  subject.absence_ = found.error();
  if (kind == nullptr || kind == &Workload::info()) subject.workloads_.emplace(name);
  if (kind == nullptr || kind == &Job::info()) subject.workloads_.insert(workload_of_job(name));
  if (kind == nullptr || kind == &Replica::info()) subject.replica_ = name;
  if (kind == nullptr && co_await client.get(client.target(Stack::info(), std::string(name))))
    co_return fail(Code::not_found, "{}; for the Stack, write stack/{}", found.error().message, name);
  co_return subject;
}

HttpRequest LogSubject::replica_list() const {
  std::string fields;
  if (!replica_.empty()) {
    fields = "metadata.name=" + replica_;
  } else if (!is_stack()) {
    fields = fmt::format("{}={}", owner_field, *workloads_.begin());
  }
  return {"GET", client_.target(Replica::info()).path(), selector_query("", fields)};
}

Task<Result<bool>> LogSubject::includes(const Replica& replica) {
  if (options_.index && (!replica.spec.run || replica.spec.run->index != *options_.index)) co_return false;
  if (!is_stack()) co_return true;
  const OwnerReference* owner = replica.owner();
  if (owner == nullptr) co_return false;
  if (!workloads_.contains(owner->name)) {
    // A deploy may have added the workload to the Stack.
    CO_TRY_LET(is_included, co_await stack_->includes(*owner));
    if (is_included) workloads_.insert(owner->name);
  }
  co_return workloads_.contains(owner->name);
}

Task<Result<Strings>> LogSubject::chosen_containers(const Replica& replica) {
  if (const Strings* known = lookup(chosen_containers_, replica.spec.revision)) co_return *known;
  const auto revision = co_await fetch_typed<Revision>(client_, replica.spec.revision);
  Strings all;
  Strings usual;
  if (revision) {
    const Template& replica_template = (*revision)->spec.replica_template;
    for (const Container* container : replica_template.all_containers()) all.push_back(container->name);
    for (const Container& container : replica_template.containers) usual.push_back(container.name);
    if (!is_stack()) usual.resize(1);
  } else if (revision.error().code == Code::not_found) {
    // The replica has gone since the watch told of it.
    for (const ContainerStatus& container : replica.status.containers) all.push_back(container.name);
    usual = all;
  } else {
    co_return Failure(revision.error());
  }
  if (options_.container.empty())
    co_return chosen_containers_[replica.spec.revision] = options_.all_containers ? all : usual;
  if (std::ranges::count(all, options_.container) > 0)
    co_return chosen_containers_[replica.spec.revision] = {options_.container};
  absence_ = {Code::not_found, fmt::format("{} has no container {}; it has {}", replica.title(),
                                           quote(options_.container), join(all, ", "))};
  co_return chosen_containers_[replica.spec.revision] = {};
}

Task<Result<std::vector<LogSource>>> LogSubject::sources_in(const Replica& replica) {
  CO_TRY_LET(names, co_await chosen_containers(replica));
  const bool restarts =
      replica.status.reason == ReplicaReason::restarting || replica.status.reason == ReplicaReason::crash_loop;
  std::vector<LogSource> sources;
  for (const std::string& name : names) {
    const auto known = std::ranges::find(replica.status.containers, name, &ContainerStatus::name);
    const ContainerStatus status = known == replica.status.containers.end() ? ContainerStatus{name} : *known;
    sources.push_back({.ns = replica.meta.ns,
                       .workload = replica.owner() == nullptr ? "" : replica.owner()->name,
                       .revision = replica.spec.revision,
                       .replica = replica.meta.name,
                       .replica_uid = replica.meta.uid,
                       .node = replica.spec.node,
                       .container = status,
                       .is_backing_off = restarts && !status.running && status.started != Time(),
                       .has_siblings = names.size() > 1});
  }
  co_return sources;
}

Task<Result<std::vector<LogSource>>> LogSubject::kept_sources(const std::vector<LogSource>& live,
                                                              Strings& unreachable) {
  Pairs query{{"stack", is_stack() ? stack_->name() : ""}, {"replica", replica_}};
  for (const std::string& workload : workloads_) query.emplace_back("workload", workload);
  if (options_.index) query.emplace_back("index", std::to_string(*options_.index));
  CO_TRY_LET(reply, co_await client_.call({"GET", kept_logs_path(client_.ns()), query}));
  CO_TRY_LET(list, decode<wire::KeptLogList>(to_json(reply), "logs"));
  unreachable = list.unreachable_nodes;

  NameMap<std::vector<wire::KeptLog>> by_replica;
  for (wire::KeptLog& log : list.items) {
    if (log.removed < job_created_) continue;
    if (options_.container.empty() || log.container == options_.container)
      by_replica[qualified(log.revision, log.replica)].push_back(std::move(log));
  }
  std::vector<LogSource> sources;
  for (auto& [key, logs] : by_replica) {
    if (!options_.all_containers) keep_usual_containers(logs, live);
    const bool has_siblings =
        std::ranges::count(logs, logs.front().container, &wire::KeptLog::container) < std::ssize(logs);
    for (const wire::KeptLog& log : logs) {
      // A container that is being removed can be in both lists.
      if (std::ranges::any_of(live, [&](const LogSource& source) { return source.container.id == log.id; })) continue;
      sources.push_back({.ns = client_.ns(),
                         .workload = log.workload,
                         .revision = log.revision,
                         .replica = log.replica,
                         .node = log.node,
                         .container = {log.container, log.id},
                         .has_siblings = has_siblings,
                         .first_line = log.first_line,
                         .removed = log.removed,
                         .is_truncated = log.is_truncated});
    }
  }
  std::ranges::stable_sort(sources, {}, &LogSource::removed);
  co_return sources;
}

std::vector<LogSource> previous_sources(const std::vector<LogSource>& live, const std::vector<LogSource>& kept) {
  struct Latest {
    Time restart;
    const LogSource* removal = nullptr;

    bool is_restart() const { return removal == nullptr || restart > removal->removed; }
  };
  NameMap<Latest> by_workload;
  for (const LogSource& source : kept) by_workload[source.workload].removal = &source;
  std::vector<LogSource> chosen;
  for (const LogSource& source : live) {
    const std::optional<LogSource> run = previous_run_of(source);
    if (!run) continue;
    Time& restart = by_workload[source.workload].restart;
    restart = std::max(restart, source.is_backing_off ? Time::max() : source.container.started);
    chosen.push_back(*run);
  }
  std::erase_if(chosen, [&](const LogSource& run) { return !by_workload[run.workload].is_restart(); });
  for (const LogSource& source : kept) {
    const Latest& latest = by_workload[source.workload];
    if (!latest.is_restart() && source.revision == latest.removal->revision) chosen.push_back(source);
  }
  return chosen;
}

}  // namespace drover
