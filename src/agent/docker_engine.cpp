#include "agent/docker_engine.hpp"

#include <fmt/format.h>

#include "agent/interface_sysctls.hpp"
#include "base/waiting.hpp"
#include "wire/labels.hpp"

namespace drover {
namespace {

json::object label_filter(const Labels& having) {
  json::array pairs;
  for (const auto& [key, value] : having) pairs.emplace_back(fmt::format("{}={}", key, value));
  return {{"label", pairs}};
}

std::string container_path(std::string_view id, std::string_view action = "") {
  return fmt::format("/containers/{}{}", escape_segment(id), action);
}

Health health_of(std::string_view word) {
  if (word == "starting") return Health::starting;
  if (word == "healthy") return Health::healthy;
  return word == "unhealthy" ? Health::unhealthy : Health::unchecked;
}

ContainerFacts facts_from_inspection(Peek reply, std::string uid) {
  const Peek state = reply["State"];
  ContainerFacts facts{.id = reply["Id"].text(),
                       .uid = std::move(uid),
                       .state = run_state(state["Status"].text()),
                       .health = health_of(state["Health"]["Status"].text()),
                       .out_of_memory = state["OOMKilled"].is_true(),
                       .tty = reply["Config"]["Tty"].is_true(),
                       .exit_code = state["ExitCode"].integer(),
                       .pid = static_cast<std::int32_t>(state["Pid"].integer()),
                       .restarts = static_cast<std::int32_t>(reply["RestartCount"].integer()),
                       .started = parse_time(state["StartedAt"].text()).value_or(Time()),
                       .finished = parse_time(state["FinishedAt"].text()).value_or(Time()),
                       .network_mode = reply["HostConfig"]["NetworkMode"].text()};
  for (const auto& network : reply["NetworkSettings"]["Networks"].members()) {
    if (facts.address.empty()) facts.address = Peek(network.value())["IPAddress"].text();
  }
  return facts;
}

class DockerEvents final : public EventFeed {
 public:
  explicit DockerEvents(StreamPtr stream) : stream_(std::move(stream)), reader_(*stream_) {}

  Task<Result<std::string>> next() override {
    while (true) {
      CO_TRY_LET(line, co_await reader_.line());
      if (!line) co_return fail(Code::unavailable, "the Docker Engine has ended its stream of events");
      CO_TRY_LET(event, parse_json(*line));
      std::string uid = Peek(event)["Actor"]["Attributes"][labels::uid].text();
      // Whoever made it is looking already.
      if (uid.empty() || Peek(event)["Action"].text() != "create") co_return std::move(uid);
    }
  }

 private:
  StreamPtr stream_;
  StreamReader reader_;
};

}  // namespace

Task<Result<>> DockerEngine::command(HttpRequest request) {
  CO_TRY(co_await api_.call(std::move(request)));
  co_return {};
}

Task<Result<>> DockerEngine::get_rid_of(HttpRequest request, Duration limit) {
  const Result<json::value> reply = co_await api_.call(std::move(request), limit);
  if (!reply && reply.error().code != Code::not_found) co_return Failure(reply.error());
  co_return {};
}

Task<Result<std::string>> DockerEngine::uid_if_ours(std::string name, Peek its_labels, std::string image) {
  const std::string uid = its_labels[labels::uid].text();
  const std::string given_name = its_labels[labels::name].text();
  if (uid.empty() || name == given_name) co_return uid;
  // Only a container from `docker run` is ever renamed.
  if (given_name == engine_name_of(its_labels[labels::ns].text(), its_labels[labels::replica].text(),
                                   its_labels[labels::container].text()))
    co_return "";
  if (!inherited_uids_.contains(image)) {
    const Result<json::value> reply =
        co_await api_.call({.path = fmt::format("/images/{}/json", escape_segment(image))});
    if (!reply && reply.error().code != Code::not_found) co_return Failure(reply.error());
    // With the image gone, nothing says that it is ours.
    inherited_uids_[image] = reply ? Peek(*reply)["Config"]["Labels"][labels::uid].text() : uid;
  }
  co_return inherited_uids_[image] == uid ? "" : uid;
}

std::string own_name(Peek listed) {
  // The names that links give it have a second slash.
  for (const Peek name : listed["Names"].items()) {
    if (const std::string text = name.text(); text.rfind('/') == 0) return text.substr(1);
  }
  return {};
}

RunState run_state(std::string_view word) {
  if (word == "created") return RunState::created;
  if (word == "running") return RunState::running;
  if (word == "removing") return RunState::removing;
  return word == "exited" || word == "dead" ? RunState::exited : RunState::busy;
}

Task<Result<std::unique_ptr<EventFeed>>> DockerEngine::subscribe() {
  json::object filters;
  array_at(filters, "type") = {"container", "volume", "image", "network"};
  array_at(filters, "event") = {"create",        "start", "die",    "destroy", "pause", "unpause",
                                "health_status", "pull",  "import", "load",    "tag",   "untag"};
  CO_TRY_LET(stream,
             co_await with_timeout(30s, api_.open({.path = "/events", .query = {{"filters", to_json(filters)}}})));
  co_return std::make_unique<DockerEvents>(std::move(stream));
}

Task<Result<std::vector<ContainerFacts>>> DockerEngine::list(Labels having) {
  CO_TRY_LET(reply, co_await api_.call({.path = "/containers/json",
                                        .query = {{"all", "true"}, {"filters", to_json(label_filter(having))}}}));
  std::vector<ContainerFacts> found;
  for (const Peek container : Peek(reply).items()) {
    CO_TRY_LET(uid, co_await uid_if_ours(own_name(container), container["Labels"], container["ImageID"].text()));
    if (!uid.empty()) found.push_back({container["Id"].text(), std::move(uid), run_state(container["State"].text())});
  }
  co_return found;
}

Task<Result<std::optional<ContainerFacts>>> DockerEngine::inspect(std::string name) {
  const Result<json::value> reply = co_await api_.call({.path = container_path(name, "/json")});
  if (!reply && reply.error().code == Code::not_found) co_return std::nullopt;
  if (!reply) co_return Failure(reply.error());
  const Peek found(*reply);
  CO_TRY_LET(uid,
             co_await uid_if_ours(found["Name"].text().erase(0, 1), found["Config"]["Labels"], found["Image"].text()));
  co_return facts_from_inspection(found, std::move(uid));
}

Task<Result<Labels>> DockerEngine::labels_of(std::string id) {
  CO_TRY_LET(reply, co_await api_.call({.path = container_path(id, "/json")}));
  co_return Peek(reply)["Config"]["Labels"].texts();
}

Task<Result<StreamPtr>> DockerEngine::connect() { return api_.connect(); }

Task<Result<std::string>> DockerEngine::create(std::string name, json::object body) {
  place_interface_sysctls(body, api_.version());
  HttpRequest request = json_request("POST", "/containers/create", body);
  request.query = {{"name", name}};
  CO_TRY_LET(reply, co_await api_.call(std::move(request)));
  co_return Peek(reply)["Id"].text();
}

Task<Result<>> DockerEngine::start(std::string id) { return command({"POST", container_path(id, "/start")}); }

Task<Result<>> DockerEngine::stop(std::string id, Duration timeout) {
  const auto seconds = std::chrono::ceil<std::chrono::seconds>(timeout).count();
  return get_rid_of({"POST", container_path(id, "/stop"), {{"t", std::to_string(seconds)}}}, timeout + 2min);
}

Task<Result<>> DockerEngine::remove(std::string id) {
  return get_rid_of({"DELETE", container_path(id), {{"force", "true"}}});
}

Task<Result<>> DockerEngine::put_files(std::string id, std::string folder, std::string tar) {
  return command({"PUT",
                  container_path(id, "/archive"),
                  {{"path", folder}},
                  {{"content-type", "application/x-tar"}},
                  std::move(tar)});
}

Task<Result<>> DockerEngine::put_files(std::string id, std::string folder, Stream& tar) {
  CO_TRY(co_await api_.open(
      {"PUT", container_path(id, "/archive"), {{"path", folder}}, {{"content-type", "application/x-tar"}}, {}, &tar}));
  co_return {};
}

Task<Result<StreamPtr>> DockerEngine::get_files(std::string id, std::string path) {
  return api_.open({"GET", container_path(id, "/archive"), {{"path", path}}});
}

Task<Result<std::string>> DockerEngine::create_volume(VolumeSpec spec, Labels labels) {
  labels.merge(spec.labels);
  const json::object body{{"Name", spec.engine_name},
                          {"Driver", spec.driver},
                          {"DriverOpts", string_map(spec.options)},
                          {"Labels", string_map(labels)}};
  CO_TRY_LET(reply, co_await api_.call(json_request("POST", "/volumes/create", body)));
  // If it was there already, the engine has kept it as it was.
  if (!spec.options.empty() && Peek(reply)["Options"].texts() != spec.options) {
    co_return fail(Code::failed, "the Docker volume {} exists already, with other options", spec.engine_name);
  }
  co_return Peek(reply)["Mountpoint"].text();
}

Task<Result<std::vector<VolumeFacts>>> DockerEngine::list_volumes(Labels having) {
  CO_TRY_LET(reply, co_await api_.call({.path = "/volumes", .query = {{"filters", to_json(label_filter(having))}}}));
  std::vector<VolumeFacts> found;
  for (const Peek volume : Peek(reply)["Volumes"].items()) {
    found.push_back({volume["Name"].text(), volume["Labels"].texts()});
  }
  co_return found;
}

Task<Result<>> DockerEngine::remove_volume(std::string name) {
  return get_rid_of({"DELETE", "/volumes/" + escape_segment(name)});
}

Task<Result<Consumption>> DockerEngine::consumption(std::string id) {
  CO_TRY_LET(reply, co_await api_.call(
                        {.path = container_path(id, "/stats"), .query = {{"stream", "false"}, {"one-shot", "true"}}}));
  const Peek memory = Peek(reply)["memory_stats"];
  if (!memory["usage"].exists()) co_return fail(Code::failed, "its engine has no figures for it");
  // The first is of cgroups v1, and the second of v2.
  const Peek cache =
      memory["stats"][memory["stats"]["total_inactive_file"].exists() ? "total_inactive_file" : "inactive_file"];
  co_return Consumption{Duration(Peek(reply)["cpu_stats"]["cpu_usage"]["total_usage"].integer() / 1'000'000),
                        std::max<std::int64_t>(memory["usage"].integer() - cache.integer(), 0)};
}

Task<Result<StreamPtr>> DockerEngine::logs(std::string id, wire::LogOptions options) {
  const std::int64_t since_millis = options.since.time_since_epoch().count();
  return api_.open({.path = container_path(id, "/logs"),
                    .query = {{"stdout", "true"},
                              {"stderr", "true"},
                              {"follow", fmt::to_string(options.follow)},
                              {"timestamps", fmt::to_string(options.timestamps)},
                              {"since", fmt::format("{}.{:03}", since_millis / 1000, since_millis % 1000)},
                              {"tail", options.tail ? std::to_string(*options.tail) : "all"}}});
}

Task<Result<Execution>> DockerEngine::exec(std::string id, wire::ExecOptions options) {
  const json::object wanted{{"Cmd", string_list(options.command)},
                            {"Tty", options.tty},
                            {"AttachStdin", options.input},
                            {"AttachStdout", true},
                            {"AttachStderr", true},
                            {"User", options.user}};
  CO_TRY_LET(made, co_await api_.call(json_request("POST", container_path(id, "/exec"), wanted)));
  const std::string execution = Peek(made)["Id"].text();
  HttpRequest request =
      json_request("POST", fmt::format("/exec/{}/start", execution), {{"Detach", false}, {"Tty", options.tty}});
  request.headers.insert(request.headers.end(), {{"connection", "Upgrade"}, {"upgrade", "tcp"}});
  CO_TRY_LET(stream, co_await api_.open(std::move(request)));
  co_return Execution{execution, std::move(stream)};
}

Task<Result<>> DockerEngine::resize(std::string execution, std::int64_t rows, std::int64_t columns) {
  return command({"POST",
                  fmt::format("/exec/{}/resize", execution),
                  {{"h", std::to_string(rows)}, {"w", std::to_string(columns)}}});
}

Task<Result<std::int64_t>> DockerEngine::exit_code(std::string execution) {
  // The engine has no call that waits, and may close the output just before it notes the exit.
  for (std::int64_t tries = 0;; ++tries) {
    CO_TRY_LET(reply, co_await api_.call({.path = fmt::format("/exec/{}/json", execution)}));
    if (Peek(reply)["ExitCode"].exists() && !Peek(reply)["Running"].is_true())
      co_return Peek(reply)["ExitCode"].integer();
    co_await sleep(back_off(5ms, tries, 1s));
  }
}

}  // namespace drover
