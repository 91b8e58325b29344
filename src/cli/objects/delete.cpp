#include "base/waiting.hpp"
#include "cli/apply/sources.hpp"
#include "cli/client/targets.hpp"
#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "model/event.hpp"
#include "model/job.hpp"
#include "model/replica.hpp"
#include "model/volume.hpp"
#include "model/workload.hpp"

namespace drover {
namespace {

Result<std::vector<Target>> targets_in(const Client& client, const Sources& sources) {
  std::vector<Target> targets;
  // As `docker compose down` does, it takes all that the project has ever had, and leaves its data.
  for (const StackRequest& claim : sources.claims) {
    if (claim.format == Format::compose) targets.push_back(client.target(Stack::info(), claim.name));
  }
  for (const Document& document : sources.conversion->documents) {
    if (only_adds(document.body) || sources.claims.at(document.source).format == Format::compose) continue;
    const Result<const Kind*> kind = client.kinds().of_document(document.body);
    if (!kind)
      return fail(Code::invalid, "{}: {}", document.place_of(kind.error().causes.front().field), kind.error().message);
    const Peek metadata = Peek(document.body)["metadata"];
    if (const FieldError objection = check_name(metadata["name"].text()))
      return fail(Code::invalid, "{}: {}", document.place_of("metadata.name"), *objection);
    targets.push_back(client.target(**kind, metadata["name"].text()));
    if ((*kind)->namespaced && metadata["namespace"].exists()) targets.back().ns = metadata["namespace"].text();
  }
  return targets;
}

Task<Result<std::vector<Target>>> targets_in_files(Client& client, FileOptions files) {
  CO_TRY(co_await client.learn_kinds());
  CO_TRY_LET(sources, co_await read_files(&client, std::move(files), {.skips_binds = true}));
  co_return targets_in(client, sources);
}

/// Adds the Stacks that the same files have made in other namespaces.
Task<> add_other_parts(Client& client, std::vector<Target>& targets) {
  for (const Target& target : std::vector(targets)) {
    if (target.kind != &Stack::info()) continue;
    const json::object stack = (co_await client.get(target)).value_or(json::object());
    for (const Peek ns : Peek(stack)["spec"]["otherNamespaces"].items()) {
      const Target other{target.kind, ns.text(), target.name};
      if (std::ranges::count(targets, other.path(), &Target::path) == 0 && co_await client.get(other))
        targets.push_back(other);
    }
  }
}

/// What runs goes first, so that volumes are free by their turn, and what holds other things goes last.
int wave_of(const Target& target) {
  if (target.kind == &Workload::info() || target.kind == &Replica::info() || target.kind == &Job::info()) return 0;
  return target.kind->namespaced ? 1 : 2;
}

class Deletion {
 public:
  Deletion(Client& client, RemoveOptions options) : client_(client), options_(std::move(options)) {}

  Exit run(std::vector<Target> targets) {
    const Loop& loop = co_await CurrentLoop();
    const Duration deadline = loop.uptime() + options_.wait.timeout;
    for (const int wave : {0, 1, 2}) {
      std::vector<std::pair<Target, json::object>> going;
      for (const Target& target : targets) {
        if (wave_of(target) != wave) continue;
        if (target.kind == &Stack::info() && options_.tells_of_data) co_await note_data_of(target);
        Result<json::object> reply = co_await client_.call({"DELETE", target.path(), query()});
        if (reply) {
          going.emplace_back(target, std::move(*reply));
        } else {
          note(Failure(reply.error()));
        }
      }
      for (const auto& [target, object] : going) {
        const Error late{Code::failed, fmt::format("{} is still going after {}; see drover describe", target.title(),
                                                   format_duration(options_.wait.timeout))};
        note(co_await unless(sleep(deadline - loop.uptime()), late, finish_deletion(target, Peek(object))));
      }
    }
    if (failures_.empty()) co_return exit_code::done;
    const Error last = failures_.back();
    failures_.pop_back();
    for (const Error& failure : failures_) print_error(failure);
    if (!any_done_) co_return Failure(last);
    print_error(last);
    co_return exit_code::done_in_part;
  }

 private:
  Pairs query() const {
    Pairs all;
    if (options_.cascade == "orphan") all.emplace_back("propagationPolicy", "Orphan");
    if (options_.force) all.emplace_back("gracePeriodSeconds", "0");
    if (options_.data) all.emplace_back("data", "true");
    if (options_.dry_run) all.emplace_back("dryRun", "All");
    return all;
  }

  void note(const Result<>& outcome) {
    any_done_ = any_done_ || outcome.has_value();
    if (!outcome && (outcome.error().code != Code::not_found || !options_.ignore_not_found))
      failures_.push_back(outcome.error());
  }

  Task<> note_data_of(const Target& stack) {
    const Result<json::object> list = co_await client_.get(
        {&Volume::info(), stack.ns}, selector_query(fmt::format("{}={}", stack_label, stack.name)));
    for (const Peek volume : list ? Peek(*list)["items"].items() : std::vector<Peek>()) {
      if (volume["status"]["node"].exists())
        kept_[stack.path()].push_back(fmt::format("volume/{} is kept, with its data on {}",
                                                  volume["metadata"]["name"].text(), volume["status"]["node"].text()));
    }
  }

  Task<Result<>> until_gone(const Target& target, std::string uid) {
    ObjectWatcher watcher(client_, target);
    while (true) {
      CO_TRY_LET(now, co_await watcher.next());
      if (Peek(now)["metadata"]["uid"].text() != uid) co_return {};
      if (!Peek(now)["metadata"]["deletionTimestamp"].exists()) break;
    }
    // Only a volume comes back, when its node could not destroy it.
    CO_TRY_LET(events,
               co_await client_.get({&Event::info(), target.ns}, selector_query("", "involvedObject.uid=" + uid)));
    const std::vector<Peek> items = Peek(events)["items"].items();
    co_return fail(Code::failed, "{} was kept: {}", target.title(),
                   items.empty() ? "" : items.back()["message"].text());
  }

  Task<Result<>> finish_deletion(const Target& target, Peek object) {
    const bool lingers = object["metadata"]["deletionTimestamp"].exists() && !options_.dry_run;
    if (lingers && options_.wait.wanted) CO_TRY(co_await until_gone(target, object["metadata"]["uid"].text()));
    std::string line = target.title() + (lingers && !options_.wait.wanted ? " is being deleted" : " deleted");
    if (target.kind == &Workload::info()) {
      CO_TRY_LET(workload, typed<Workload>(object.members()));
      if (workload->spec.is_job() && !workload->meta.owners->empty())
        line += fmt::format(", and with it job/{}", workload->meta.owners->front().name);
    }
    if (target.kind == &Volume::info()) {
      CO_TRY_LET(volume, typed<Volume>(object.members()));
      const VolumeStatus& status = volume->status;
      const std::string where = status.host_paths.empty() ? "the Docker volume " + volume->on_engine().engine_name
                                                          : join_some(status.host_paths);
      if (!options_.data && !status.node.empty())
        line += fmt::format("; its data stays on {}, in {}", status.node, where);
      if (options_.data && status.node.empty()) line += "; it was on no node, so no data was destroyed";
    }
    say(line + (options_.dry_run ? " (dry run)" : ""));
    for (const std::string& volume : kept_[target.path()]) say(volume);
    co_return {};
  }

  Client& client_;
  RemoveOptions options_;
  std::vector<Error> failures_;
  /// By the path of each Stack.
  NameMap<Strings> kept_;
  bool any_done_ = false;
};

}  // namespace

Exit run_delete(Client& client, RemoveOptions options) {
  co_await learn_kinds_in(client, options.words);
  CO_TRY_LET(given, options.input.files.empty() ? parse_targets(client, options.words)
                                                : co_await targets_in_files(client, options.input));
  const bool takes_many = options.all || !options.selector.empty();
  for (const Target& target : given) {
    if (target.name.empty() != takes_many)
      co_return fail(Code::bad_request, "give either names, or a selector or --all");
    if (options.data && target.kind != &Volume::info())
      co_return fail(Code::bad_request, "only a volume has data to destroy");
  }
  CO_TRY_LET(targets, co_await expand_targets(client, given, selector_query(options.selector)));
  if (targets.empty()) say_to_stderr("Nothing found.");
  co_await add_other_parts(client, targets);
  co_return co_await Deletion(client, std::move(options)).run(targets);
}

}  // namespace drover
