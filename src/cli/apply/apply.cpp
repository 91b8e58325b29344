#include "cli/apply/apply.hpp"

#include "api/common/status.hpp"
#include "cli/apply/applied.hpp"
#include "cli/apply/building.hpp"
#include "cli/apply/diff.hpp"
#include "cli/apply/sources.hpp"
#include "cli/apply/takeover.hpp"
#include "cli/objects/registry_logins.hpp"
#include "cli/output.hpp"
#include "cli/workloads/progress.hpp"
#include "model/job.hpp"

namespace drover {
namespace {

/// Calls `change` with each container of each Workload and Job, and with the document.
template <class Change>
void for_each_container(std::deque<Document>& documents, Change change) {
  for (Document& document : documents) {
    if (!Peek(document.body)["spec"]["template"]["containers"].exists()) continue;
    for (json::value& container : array_at(object_in(document.body, "spec.template"), "containers")) {
      if (container.is_object()) change(container.get_object(), document);
    }
  }
}

enum class ApplyReport : std::uint8_t { outcomes, differences };

class ApplyCommand {
 public:
  /// `old` is the project that is being taken over, or null.
  ApplyCommand(Client& client, ApplyOptions options, ImageOptions images, OnConflict on_conflict, ApplyReport report,
               Sources sources, std::unique_ptr<ComposeProject> old = nullptr)
      : client_(client),
        options_(std::move(options)),
        images_(std::move(images)),
        report_(report),
        sources_(std::move(sources)),
        documents_(sources_.conversion->documents),
        seeder_(client, *sources_.conversion, on_conflict),
        old_(std::move(old)) {}

  Exit run() {
    CO_TRY(co_await prepare());
    if (old_ == nullptr || options_.dry_run) co_return co_await apply();
    options_.wait.wanted = true;
    const auto apply_to_stopped = [this]() -> Exit {
      // The old containers may have written to their binds until now.
      CO_TRY(co_await seeder_.plan(Peek(trial_)["volumes"]));
      co_return co_await apply();
    };
    co_return co_await take_over(
        client_, *old_, sources_,
        {apply_to_stopped, [this] { return wait(); }, [this] { return seeder_.discard_new_volumes(); }});
  }

 private:
  /// Does all that may be refused or may fail, and that changes nothing which runs.
  Task<Result<>> prepare() {
    Conversion& conversion = *sources_.conversion;
    if (images_.sends_logins) CO_TRY(co_await add_dockers_logins(documents_, client_.ns()));
    if (!conversion.builds.empty()) CO_TRY(co_await keep_built_images());
    for (const Build& build : conversion.builds) check(build);
    CO_TRY(print_diagnostics(conversion.diagnostics.warnings(), conversion.diagnostics.notes, options_.is_strict));
    CO_TRY(conversion.diagnostics.result());
    // The server's objections must come before anything is built, copied or stopped, and under --strict its warnings.
    const bool is_costly = options_.is_strict || !conversion.builds.empty() || old_ != nullptr;
    if ((is_costly && !options_.dry_run) || !conversion.seeds.empty()) {
      CO_TRY_LET(trial, co_await send(true));
      trial_ = std::move(trial);
      if (options_.is_strict && !options_.dry_run) CO_TRY(print_diagnostics(warnings_in(Peek(trial_)), {}, true));
    }
    CO_TRY(co_await seeder_.plan(Peek(trial_)["volumes"]));
    for (const Build* build : in_building_order(conversion.builds)) CO_TRY(co_await make(*build));
    co_return {};
  }

  Exit apply() {
    if (options_.dry_run) {
      if (old_ != nullptr) old_->print_dry_run();
      seeder_.print_dry_run();
    } else {
      CO_TRY(co_await seeder_.carry_out());
    }
    CO_TRY_LET(reply, co_await send(options_.dry_run));
    CO_TRY(print_diagnostics(warnings_in(Peek(reply)), {}, options_.is_strict && options_.dry_run));
    for (const Peek note : Peek(reply)["notes"].items()) say_to_stderr("note: " + note.text());
    if (report_ == ApplyReport::differences)
      co_return print_differences(Peek(reply)) ? exit_code::failed : exit_code::done;
    awaited_ = in_order_of_starting(report_applied(client_, Peek(reply), options_.dry_run, stack_report()));
    CO_TRY_LET(plans, decode<std::vector<Summary>>(to_json(reply["plans"]), "plans"));
    for (const Summary& plan : plans) print_plan(plan);
    if (options_.wait.wanted) co_return co_await wait();
    co_return exit_code::done;
  }

  Exit wait() { return wait_until_ready(client_, awaited_, options_.wait.timeout); }

  /// The id of the image that the project which is being taken over runs in place of this build, or nothing.
  std::string old_image_for(const Build& build) {
    for (const auto& [service, home] : sources_.conversion->services) {
      const Peek old = old_ == nullptr ? Peek() : old_->container_of(service);
      if (old.exists() && std::ranges::count(users_[build.image], &container_in(*home.first, home.second)) > 0)
        return old["Image"].text();
    }
    return "";
  }

  void use_image(const Build& build, const std::string& image) {
    built_[listed_image_name(build.image)] = image;
    for (json::object* container : users_[build.image]) (*container)["image"] = image;
  }

  void check(const Build& build) {
    if (!old_image_for(build).empty()) return;
    Diagnostics& diagnostics = sources_.conversion->diagnostics;
    if (images_.skips_builds) {
      const auto has_run = [&](json::object* container) { return Peek(*container)["image"].text() != build.image; };
      const auto running = std::ranges::find_if(users_[build.image], has_run);
      if (running == users_[build.image].end())
        return diagnostics.refuse(fmt::format("{}: --no-build, and no build of {} runs yet", build.place, build.image));
      use_image(build, Peek(**running)["image"].text());
    } else if (const Result<> possible = check_build(build); !possible) {
      if (options_.dry_run) {
        diagnostics.warn(build.place, possible.error().message);
      } else {
        diagnostics.refuse(fmt::format("{}: {}", build.place, possible.error().message));
      }
    }
  }

  /// Until an image is built anew, what runs stands for it, so that a trial sees no change that may not come.
  Task<Result<>> keep_built_images() {
    LocalEnvironment& machine = *sources_.machine;
    for (const Kind* kind : {&Workload::info(), &Job::info()}) (void)machine.objects(*kind, machine.ns);
    CO_TRY(co_await machine.fetch_wanted());
    for_each_container(documents_, [&](json::object& container, const Document& document) {
      const std::string image = Peek(container)["image"].text();
      if (std::ranges::count(sources_.conversion->builds, image, &Build::image) == 0) return;
      users_[image].push_back(&container);
      container.stable_erase("imagePullPolicy");
      const Peek live =
          machine.object(document.kind() == "Job" ? Job::info() : Workload::info(), machine.ns, document.name());
      for (const Peek old : live["spec"]["template"]["containers"].items()) {
        if (old["name"].text() == Peek(container)["name"].text() &&
            old["image"].text().find(built_tag_prefix) != std::string::npos)
          container["image"] = old["image"].text();
      }
    });
    co_return {};
  }

  Task<Result<>> make(const Build& build) {
    if (const std::string id = old_image_for(build); !id.empty()) {
      if (!options_.dry_run) CO_TRY(co_await tag_as_built(client_, build, id));
      use_image(build, built_name_of(build, id));
      co_return {};
    }
    if (images_.skips_builds) co_return {};
    if (report_ == ApplyReport::differences) {
      say_to_stderr(fmt::format("note: {} is not built here, so a change in its sources does not show", build.image));
      co_return {};
    }
    if (options_.dry_run) {
      say(fmt::format("{} would be built (dry run)", build.image));
      co_return {};
    }
    CO_TRY_LET(image, co_await build_image(client_, build, built_));
    use_image(build, image);
    co_return {};
  }

  /// By image, a container of the old project that runs it. A tag may have moved since that container was made.
  json::object running_images() const {
    json::object running;
    for (const auto& [service, home] : sources_.conversion->services) {
      const Peek old = old_->container_of(service);
      const std::string image = Peek(container_in(*home.first, home.second))["image"].text();
      if (old["Config"]["Image"].text() == image)
        running[image] = json::object{{"node", old_->node()}, {"container", old["Id"].text()}};
    }
    return running;
  }

  Task<Result<json::object>> send(bool is_trial) {
    json::object body{{"items", json::array()}};
    if (old_ != nullptr) body["runningImages"] = running_images();
    for (const Document& document : documents_) array_at(body, "items").emplace_back(document.body);
    for (const StackRequest& claim : sources_.claims) {
      if (claim.name.empty() && options_.prunes && !claim.items.empty())
        co_return fail(Code::bad_request,
                       "--prune needs a Stack, and standard input has no name; give one with --stack");
      if (!claim.name.empty() && !claim.items.empty())
        array_at(body, "stacks").push_back(parse_json(encode(claim)).value());
    }
    Pairs query = is_trial && old_ != nullptr ? old_->trial_query() : Pairs();
    query.emplace_back("namespace", client_.ns());
    if (is_trial) query.emplace_back("dryRun", "All");
    if (report_ == ApplyReport::differences) query.emplace_back("changes", "true");
    if (!images_.pull.empty()) query.emplace_back("pull", images_.pull);
    if (options_.prunes) query.emplace_back("prune", "true");
    Result<json::object> reply = co_await client_.send("POST", "/apis/drover.dev/v1/apply", body, query);
    if (reply) co_return reply;
    for (Cause& cause : reply.error().causes) {
      if (cause.document < documents_.size())
        cause.message = fmt::format("{}: {}", documents_[cause.document].place_of(cause.field), cause.message);
    }
    co_return reply;
  }

  Strings warnings_in(Peek reply) const {
    Strings lines;
    for (std::size_t i = 0; const Peek result : reply["results"].items()) {
      for (const Cause& warning : causes_from(result["warnings"]))
        lines.push_back(fmt::format("{}: warning: {}", documents_.at(i).place_of(warning.field), warning.message));
      ++i;
    }
    return lines;
  }

  /// The user who applies a native file did not ask for a Stack, so the report does not mention one.
  StackReport stack_report() const {
    const auto is_foreign = [](const StackRequest& claim) { return claim.format != Format::drover; };
    return !options_.input.name.empty() || std::ranges::any_of(sources_.claims, is_foreign) ? StackReport::all
                                                                                            : StackReport::pruning;
  }

  /// Sorts dependencies first, so that `--wait` reports the workload that fails and not one that waits for it.
  std::vector<WaitTarget> in_order_of_starting(std::vector<WaitTarget> awaited) const {
    NameMap<Strings> needs;
    for (const Document& document : documents_) {
      for (const Peek dependency : Peek(document.body)["spec"]["dependsOn"].items())
        needs[document.name()].push_back(dependency["name"].text());
    }
    NameMap<std::size_t> depths;
    const std::function<std::size_t(const std::string&)> depth_of = [&](const std::string& name) {
      const auto [depth, fresh] = depths.try_emplace(name, 0);
      for (const std::string& other : fresh ? needs[name] : Strings())
        depth->second = std::max(depth->second, depth_of(other) + 1);
      return depth->second;
    };
    std::ranges::stable_sort(awaited, {}, [&](const WaitTarget& one) { return depth_of(one.target.name); });
    return awaited;
  }

  Client& client_;
  ApplyOptions options_;
  ImageOptions images_;
  ApplyReport report_;
  Sources sources_;
  std::deque<Document>& documents_;
  Seeder seeder_;
  std::unique_ptr<ComposeProject> old_;
  /// What the server has answered to a dry run, if one was needed.
  json::object trial_;
  std::vector<WaitTarget> awaited_;
  NameMap<std::string> built_;
  /// The containers that run each image that is built.
  NameMap<std::vector<json::object*>> users_;
};

}  // namespace

Exit run_apply(Client& client, ApplyOptions options, ImageOptions images, DataOptions data) {
  CO_TRY_LET(sources, co_await read_files(&client, options.input,
                                          {.is_for_project = data.is_for_project, .skips_binds = data.takes_over}));
  std::unique_ptr<ComposeProject> old;
  if (data.takes_over) {
    ReadOptions with_binds = sources.conversion->options;
    with_binds.skips_binds = false;
    CO_TRY_LET(found, co_await prepare_takeover(client, sources, options.input.files, std::move(with_binds)));
    old = std::move(found);
  }
  co_return co_await ApplyCommand(client, std::move(options), std::move(images), data.on_conflict,
                                  ApplyReport::outcomes, std::move(sources), std::move(old))
      .run();
}

Exit run_diff(Client& client, ApplyOptions options, ImageOptions images) {
  options.dry_run = true;
  CO_TRY_LET(sources, co_await read_files(&client, options.input));
  co_return co_await ApplyCommand(client, std::move(options), std::move(images), OnConflict::overwrite,
                                  ApplyReport::differences, std::move(sources))
      .run();
}

}  // namespace drover
