// `drover run`: makes a Job of the flags, and submits it. upload/ sends its folder, and follow/ stays with it.

#include <algorithm>

#include "base/random.hpp"
#include "base/yaml.hpp"
#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "cli/workloads/follow/following.hpp"
#include "cli/workloads/run_from.hpp"
#include "cli/workloads/upload/uploading.hpp"
#include "io/files.hpp"
#include "io/process.hpp"
#include "io/terminal.hpp"

namespace drover {
namespace {

/// The variables of `--env-file`, followed by those of `-e`. A name with no value takes this process's value, if it has
/// one.
Result<Strings> variables_of(const RunOptions& options) {
  Strings given;
  for (const std::string& file : options.env_files) {
    const Result<std::string> bytes = read_file(file, largest_object);
    if (!bytes) return fail(Code::bad_request, "--env-file: {}", bytes.error().message);
    TRY_LET(lines, read_env_file(*bytes, file));
    std::ranges::copy(lines, std::back_inserter(given));
  }
  std::ranges::copy(options.flags.env, std::back_inserter(given));
  Strings variables;
  for (const std::string& line : given) {
    if (cut(line, '=')) {
      variables.push_back(line);
    } else if (const std::optional<std::string> ours = environment_variable(line.c_str())) {
      variables.push_back(fmt::format("{}={}", line, *ours));
    }
  }
  return variables;
}

std::string name_from_image(std::string_view image) {
  const std::string stem = lowercase(split(split(split(image, '@').front(), '/').back(), ':').front().substr(0, 30));
  return fmt::format("{}-{}", short_name_from(stem), Random::from_system().name_suffix());
}

/// Fills in the Job's name if none was given.
Task<Result<json::object>> document_to_run(Client& client, RunOptions& options) {
  RunFlags& flags = options.flags;
  if (options.from.empty()) {
    if (flags.name.empty() && !flags.words.empty()) flags.name = name_from_image(flags.words.front());
    co_return job_document(flags);
  }
  CO_TRY_LET(origin, co_await find_one_off_origin(client, options.from));
  origin.container = options.container;
  if (flags.name.empty())
    flags.name = fmt::format("{:.40}-run-{}", origin.workload, Random::from_system().name_suffix());
  co_return one_off_document(origin, flags);
}

/// Gives the Job's container the input and the terminal that were asked for.
Result<> make_interactive(json::object& document, const RunOptions& options) {
  const Peek spec = Peek(document)["spec"];
  if (spec["array"].exists() ||
      std::max({spec["nodes"].integer(), spec["parallelism"].integer(), spec["completions"].integer()}) > 1)
    return fail(Code::bad_request,
                "-i and -t are for a Job of one replica; for a shell in one of several, use drover exec -it");
  json::object& container = array_at(object_in(document, "spec.template"), "containers").front().as_object();
  if (options.input) container["stdin"] = true;
  if (options.tty) container["tty"] = true;
  // Without this, the end of a pipe would never reach the command.
  if (!options.tty) slot_at(container, "docker.StdinOnce") = true;
  // The command may ask for the size before the client can attach and set it.
  if (const std::optional<TerminalSize> size = terminal_size(); size && options.tty)
    slot_at(container, "docker.HostConfig.ConsoleSize") = json::array{size->rows, size->columns};
  return {};
}

Task<Result<json::object>> submit_job(Client& client, const RunOptions& options, json::object& document) {
  if (!options.upload.empty())
    return submit_with_upload(client, {options.upload, options.flags.workdir, options.dry_run}, document);
  return client.send("POST", client.target(Job::info()).path(), document,
                     options.dry_run ? Pairs{{"dryRun", "All"}} : Pairs());
}

}  // namespace

Exit run_job(Client& client, RunOptions options) {
  RunFlags& flags = options.flags;
  CO_TRY_LET(variables, variables_of(options));
  flags.env = std::move(variables);
  // Whoever follows it deletes it, once all of its log is through.
  if (flags.delete_after.empty()) flags.delete_after = !options.removes ? "7d" : options.detach ? "0s" : "10m";
  CO_TRY_LET(keys, DetachKeys::parse(options.following.detach_keys));
  CO_TRY_LET(ports, ForwardedPorts::listen(co_await CurrentLoop(), options.following.forwards));
  CO_TRY_LET(document, co_await document_to_run(client, options));
  if (options.input || options.tty) CO_TRY(make_interactive(document, options));
  CO_TRY_LET(made, co_await submit_job(client, options, document));
  if (options.dry_run) print(to_yaml(document));
  if (options.detach && !options.dry_run) say(flags.name);
  if (options.dry_run || options.detach) co_return exit_code::done;

  CO_TRY_LET(job, typed<Job>(std::move(made)));
  co_return co_await follow_job(
      client, *job,
      {.has_submitted = true, .removes = options.removes, .keys = std::move(keys), .ports = std::move(ports)});
}

}  // namespace drover
