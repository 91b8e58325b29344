// The routes about containers.

#include <sys/stat.h>

#include <csignal>
#include <filesystem>

#include "agent/runtime/native/api/descriptions.hpp"
#include "agent/runtime/native/api/native_api.hpp"
#include "agent/runtime/native/container_files.hpp"
#include "agent/runtime/native/health.hpp"
#include "agent/runtime/native/log_reader.hpp"
#include "base/encoding.hpp"
#include "base/relay.hpp"

namespace drover::native_routes {
namespace {

NativeFilters::Traits traits_of_container(NativeRuntime& runtime, const NativeContainer& container,
                                          const NativeFilters& filters) {
  const ContainerRecord& record = *container.record;
  NativeFilters::Traits traits{{"status", {std::string(status_word_of(container))}},
                               {"health", {std::string(word_for(container.run.health))}},
                               {"is-task", {"false"}},
                               {"exited", {}},
                               {"ancestor", {}},
                               {"volume", {}},
                               {"expose", {}},
                               {"publish", {}}};
  if (container.run.exit_code) traits["exited"].push_back(std::to_string(*container.run.exit_code));
  for (const std::string& name : filters.values_of("ancestor")) {
    const StoredImage* image = runtime.images().index().find(name);
    if (image != nullptr && image->id == record.image_id) traits["ancestor"].push_back(name);
  }
  for (const ContainerMount& mount : record.mounts())
    traits["volume"].insert(traits["volume"].end(), {mount.source, mount.target});
  for (const auto& port : record.config()["ExposedPorts"].members())
    traits["expose"].insert(traits["expose"].end(), {port.key(), std::string(split(port.key(), '/').front())});
  for (const DockerPortBinding& port : DockerOptions::parse(record.config()).port_bindings)
    traits["publish"].insert(traits["publish"].end(),
                             {std::to_string(port.host_port), fmt::format("{}/{}", port.host_port, port.protocol)});
  return traits;
}

HttpResponse streamed(NativeCall& call, std::string_view type, std::function<Task<Result<>>(Stream&)> produce) {
  return {200, {{"content-type", std::string(type)}}, {}, produced_by(call.runtime.context().loop, std::move(produce))};
}

Task<Result<>> send_statistics(NativeContainerPtr container, bool is_continuous, bool is_at_once, Stream& client) {
  const Loop& loop = co_await CurrentLoop();
  for (json::object last; !container->is_removed; co_await sleep(1s)) {
    json::object sample = statistics_of(*container, loop.now());
    sample["precpu_stats"] = Peek(last)["cpu_stats"].members();
    const bool is_whole = is_at_once || !last.empty();
    if (is_continuous || is_whole) CO_TRY(co_await client.write(to_json(sample) + '\n'));
    if (!is_continuous && is_whole) break;
    last = std::move(sample);
  }
  co_return {};
}

/// `run` is the number of the run whose end is awaited.
Task<Result<>> send_exit(NativeContainerPtr container, std::int64_t run, bool awaits_removal, Stream& client) {
  const auto has_ended = [&] {
    return container->run.number > run || (container->run.number == run && !container->is_running());
  };
  while (!container->is_removed && (awaits_removal || !has_ended())) co_await container->changed.wait();
  co_return co_await client.write(to_json(json::object{{"StatusCode", container->run.exit_code.value_or(0)}}));
}

/// What the header X-Docker-Container-Path-Stat says, in the bits of Go's file modes. Call it confined.
Result<json::object> describe_path(const std::string& path) {
  constexpr std::int64_t folder_bit = std::int64_t{1} << 31U;
  constexpr std::int64_t link_bit = std::int64_t{1} << 27U;
  struct stat found{};
  if (::lstat(path.c_str(), &found) != 0)
    return fail(Code::not_found, "Could not find the file {} in the container", printable(path));
  std::error_code ignored;
  std::filesystem::path target;
  if (S_ISLNK(found.st_mode))
    target = std::filesystem::weakly_canonical(
        std::filesystem::path(path).parent_path() / std::filesystem::read_symlink(path, ignored), ignored);
  std::vector<std::string_view> steps = split(path, '/');
  std::erase(steps, "");
  return json::object{{"name", steps.empty() ? "." : steps.back()},
                      {"size", found.st_size},
                      {"mode", (found.st_mode & 0777U) | (S_ISDIR(found.st_mode) ? folder_bit : 0) |
                                   (S_ISLNK(found.st_mode) ? link_bit : 0)},
                      {"mtime", format_time(Time(std::chrono::seconds(found.st_mtim.tv_sec)))},
                      {"linkTarget", target.native()}};
}

std::string path_asked_by(const NativeCall& call) {
  return std::filesystem::path("/") / call.request.query.get("path");
}

}  // namespace

NativeReply list_containers(NativeCall& call) {
  CO_TRY_LET(filters, NativeFilters::of(call));
  json::array listed;
  for (const auto& [id, container] : call.runtime.containers().all()) {
    if ((container->is_running() || call.flag("all")) &&
        filters.pass(container->record->config()["Labels"].texts(),
                     traits_of_container(call.runtime, *container, filters)))
      listed.emplace_back(listing_of(*container, call.runtime.volumes(), call.runtime.context().loop.now()));
  }
  co_return native_reply(listed);
}

NativeReply inspect_container(NativeCall& call) {
  CO_TRY_LET(container, call.container());
  co_return native_reply(inspection_of(*container, call.runtime.volumes()));
}

NativeReply show_logs(NativeCall& call) {
  CO_TRY_LET(container, call.container());
  wire::LogOptions options{call.flag("follow"), call.flag("timestamps"), parse_integer(call.request.query.get("tail")),
                           time_in_query(call, "since"), time_in_query(call, "until")};
  if (options.tail < 0) options.tail.reset();
  options.follow &= options.until == Time();
  const bool is_raw = container->record->has_terminal();
  const LogFormat format = [options, is_raw, wants_output = call.flag("stdout"), wants_errors = call.flag("stderr")](
                               std::string_view stamp, bool is_error, std::string_view line) {
    const bool is_too_late = options.until != Time() && parse_time(stamp).value_or(Time()) >= options.until;
    if (is_too_late || !(is_error ? wants_errors : wants_output)) return std::string();
    const std::string text = options.timestamps ? fmt::format("{} {}", stamp, line) : std::string(line);
    return is_raw ? text : encode_frame(is_error ? 2 : 1, text);
  };
  co_return HttpResponse{
      200,
      {{"content-type", is_raw ? "application/vnd.docker.raw-stream" : "application/vnd.docker.multiplexed-stream"}},
      {},
      log_stream(call.runtime.context().loop, container, options, format)};
}

NativeReply show_stats(NativeCall& call) {
  CO_TRY_LET(container, call.container());
  const bool is_continuous = call.request.query.get("stream").empty() || call.flag("stream");
  co_return streamed(call, "application/json",
                     std::bind_front(send_statistics, container, is_continuous, call.flag("one-shot")));
}

NativeReply kill(NativeCall& call) {
  CO_TRY_LET(container, call.container());
  const std::string name = call.request.query.get("signal");
  CO_TRY_LET(signal, parse_signal(name.empty() ? "KILL" : name));
  if (!container->is_running())
    co_return fail(Code::conflict, "cannot kill container: {}: it is not running", call.subject);
  if (signal == SIGKILL) {
    CO_TRY(co_await call.runtime.containers().stop(container, 1s, "KILL"));
  } else {
    call.runtime.containers().send_signal(*container, signal);
  }
  co_return HttpResponse{204};
}

NativeReply stop(NativeCall& call) {
  CO_TRY_LET(container, call.container());
  const std::string signal = call.request.query.get("signal");
  if (!signal.empty()) CO_TRY(parse_signal(signal));
  if (!container->is_running()) co_return HttpResponse{304};
  const std::optional<std::int64_t> seconds = parse_integer(call.request.query.get("t"));
  Duration timeout = DockerOptions::parse(container->record->config()).stop_timeout.value_or(10s);
  if (seconds)
    timeout = std::chrono::seconds(*seconds < 0 ? 365 * 86'400 : std::min<std::int64_t>(*seconds, 365 * 86'400));
  CO_TRY(co_await call.runtime.containers().stop(container, timeout, signal));
  co_return HttpResponse{204};
}

NativeReply restart(NativeCall& call) {
  CO_TRY(co_await stop(call));
  CO_TRY(co_await call.runtime.start(call.subject));
  co_return HttpResponse{204};
}

NativeReply wait(NativeCall& call) {
  CO_TRY_LET(container, call.container());
  const std::string condition = call.request.query.get("condition");
  const std::int64_t run = container->run.number + (condition == "next-exit" && !container->is_running() ? 1 : 0);
  co_return streamed(call, "application/json", std::bind_front(send_exit, container, run, condition == "removed"));
}

NativeReply get_archive(NativeCall& call) {
  CO_TRY_LET(container, call.container());
  NativeContext& context = call.runtime.context();
  const Confine confine = confined_to_container(context.folders, call.runtime.volumes(), *container);
  const std::string path = path_asked_by(call);
  CO_TRY_LET(facts, co_await context.threads.run<Result<json::object>>(
                        [confine, path] { return confine().and_then([&] { return describe_path(path); }); }));
  HttpResponse reply{
      200, {{"content-type", "application/x-tar"}, {"x-docker-container-path-stat", to_base64(to_json(facts))}}};
  if (call.request.method == "HEAD") co_return std::move(reply);
  CO_TRY_LET(tar, co_await read_confined_tar(context.threads, confine, path, Peek(facts)["name"].text()));
  reply.stream = std::move(tar);
  co_return std::move(reply);
}

NativeReply put_archive(NativeCall& call) {
  CO_TRY_LET(container, call.container());
  NativeContext& context = call.runtime.context();
  CO_TRY(co_await write_confined_tar(
      context.threads, confined_to_container(context.folders, call.runtime.volumes(), *container), *call.request.upload,
      path_asked_by(call), call.flag("noOverwriteDirNonDir") ? Unpacking::files_of_same_type : Unpacking::files));
  co_return HttpResponse{200};
}

}  // namespace drover::native_routes
