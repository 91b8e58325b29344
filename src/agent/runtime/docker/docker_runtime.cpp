#include "agent/runtime/docker/docker_runtime.hpp"

#include <fmt/format.h>

#include "agent/runtime/container_process.hpp"
#include "agent/runtime/docker/create_body.hpp"
#include "agent/runtime/docker/endpoints.hpp"
#include "agent/runtime/docker/interface_sysctls.hpp"
#include "agent/runtime/docker/log_decoder.hpp"
#include "base/waiting.hpp"
#include "wire/labels.hpp"

namespace drover {
namespace {

/// The first version whose create takes several networks, and a MAC address for each.
constexpr std::int64_t api_with_many_endpoints = 44;

Health health_of(std::string_view word) {
  if (word == "starting") return Health::starting;
  if (word == "healthy") return Health::healthy;
  return word == "unhealthy" ? Health::unhealthy : Health::unchecked;
}

ContainerFacts facts_from_inspection(Peek reply, std::string uid) {
  constexpr std::string_view joined = "container:";
  const Peek state = reply["State"];
  const std::string network_mode = reply["HostConfig"]["NetworkMode"].text();
  ContainerFacts facts{.id = reply["Id"].text(),
                       .uid = std::move(uid),
                       .state = run_state(state["Status"].text()),
                       .health = health_of(state["Health"]["Status"].text()),
                       .out_of_memory = state["OOMKilled"].is_true(),
                       .tty = reply["Config"]["Tty"].is_true(),
                       .is_on_host_network = network_mode == "host",
                       .exit_code = state["ExitCode"].integer(),
                       .pid = static_cast<std::int32_t>(state["Pid"].integer()),
                       .restarts = static_cast<std::int32_t>(reply["RestartCount"].integer()),
                       .started = parse_time(state["StartedAt"].text()).value_or(Time()),
                       .finished = parse_time(state["FinishedAt"].text()).value_or(Time()),
                       .sandbox_id = network_mode.starts_with(joined) ? network_mode.substr(joined.size()) : ""};
  for (const auto& network : reply["NetworkSettings"]["Networks"].members()) {
    if (facts.address.empty()) facts.address = Peek(network.value())["IPAddress"].text();
  }
  if (const std::optional<Wiring> wiring = Gate::wiring_of(reply); wiring && facts.pid != 0)
    facts.address = wiring->address.text();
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

Task<Result<std::string>> DockerRuntime::uid_if_ours(std::string name, Peek its_labels, std::string image) {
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

Task<Result<std::unique_ptr<EventFeed>>> DockerRuntime::subscribe() {
  json::object filters;
  array_at(filters, "type") = {"container", "volume", "image", "network"};
  array_at(filters, "event") = {"create",        "start", "die",    "destroy", "pause", "unpause",
                                "health_status", "pull",  "import", "load",    "tag",   "untag"};
  CO_TRY_LET(stream,
             co_await with_timeout(30s, api_.open({.path = "/events", .query = {{"filters", to_json(filters)}}})));
  co_return std::make_unique<DockerEvents>(std::move(stream));
}

Task<Result<std::vector<ContainerFacts>>> DockerRuntime::list(Labels having) {
  CO_TRY_LET(reply, co_await api_.call(
                        {.path = "/containers/json", .query = {{"all", "true"}, {"filters", label_filter(having)}}}));
  std::vector<ContainerFacts> found;
  for (const Peek container : Peek(reply).items()) {
    CO_TRY_LET(uid, co_await uid_if_ours(own_name(container), container["Labels"], container["ImageID"].text()));
    if (!uid.empty()) found.push_back({container["Id"].text(), std::move(uid), run_state(container["State"].text())});
  }
  co_return found;
}

Task<Result<std::optional<ContainerFacts>>> DockerRuntime::inspect(std::string name) {
  const Result<json::value> reply = co_await api_.call({.path = container_path(name, "/json")});
  if (!reply && reply.error().code == Code::not_found) co_return std::nullopt;
  if (!reply) co_return Failure(reply.error());
  const Peek found(*reply);
  CO_TRY_LET(uid,
             co_await uid_if_ours(found["Name"].text().erase(0, 1), found["Config"]["Labels"], found["Image"].text()));
  // It may have been started by `docker restart`, or just before the agent was killed. A failure ends its run.
  if (!uid.empty()) (void)co_await pass_gate(found);
  co_return facts_from_inspection(found, std::move(uid));
}

Task<Result<Labels>> DockerRuntime::labels_of(std::string id) {
  CO_TRY_LET(reply, co_await api_.call({.path = container_path(id, "/json")}));
  co_return Peek(reply)["Config"]["Labels"].texts();
}

Task<Result<std::string>> DockerRuntime::create_helper(std::string name, json::object body) {
  HttpRequest request = json_request("POST", "/containers/create", body);
  request.query = {{"name", name}};
  CO_TRY_LET(reply, co_await api_.call(std::move(request)));
  co_return Peek(reply)["Id"].text();
}

Task<Result<Created>> DockerRuntime::create(std::string name, std::string platform, json::object body) {
  const Result<EngineDefaults> engine_defaults = co_await defaults(Peek(body)["Labels"][labels::node].text());
  // A conflict over the probe's name must not read as one over this container's.
  if (!engine_defaults && engine_defaults.error().code == Code::conflict)
    co_return fail(Code::failed, "{}", engine_defaults.error().message);
  if (!engine_defaults) co_return Failure(engine_defaults.error());
  add_default_limits(*engine_defaults, body);
  place_interface_sysctls(body, api_.version());
  const json::object further = api_.version() < api_with_many_endpoints ? take_further_endpoints(body) : json::object();
  HttpRequest request = json_request("POST", "/containers/create", body);
  request.query = {{"name", name}, {"platform", platform}};
  CO_TRY_LET(reply, co_await api_.call(std::move(request)));
  Created made{Peek(reply)["Id"].text()};
  for (const Peek warning : Peek(reply)["Warnings"].items()) made.warnings.push_back(warning.text());

  for (const auto& endpoint : further) {
    const Result<> joined =
        co_await api_.command(json_request("POST", network_path(endpoint.key()) + "/connect",
                                           {{"Container", made.id}, {"EndpointConfig", endpoint.value()}}));
    if (joined) continue;
    (void)co_await remove(made.id);
    co_return Failure(joined.error());
  }
  co_return made;
}

Task<Result<Created>> DockerRuntime::create_sandbox(SandboxSpec spec) {
  CO_TRY_LET(image, co_await images_.pause_image());
  json::object body = sandbox_body(spec, image);
  CO_TRY(co_await gate_.add_to(body, spec));
  co_return co_await create(spec.name, "", std::move(body));
}

Task<Result<Created>> DockerRuntime::create_container(ContainerSpec spec) {
  json::object body = container_body(spec);
  if (const auto* sandbox = std::get_if<SandboxId>(&spec.sandbox)) {
    CO_TRY(co_await gate_.share_hosts(body, sandbox->id));
  } else if (!spec.is_from_docker_client) {
    // A client of Docker may connect its container to any network later, or have the engine restart it with no agent.
    CO_TRY(co_await gate_.add_to(body, std::get<SandboxSpec>(spec.sandbox)));
  }
  co_return co_await create(spec.name, spec.platform, std::move(body));
}

Task<Result<>> DockerRuntime::pass_gate(Peek inspection) {
  Result<> passed = co_await gate_.let_through(inspection);
  if (!passed && inspection["State"]["Running"].is_true())
    (void)co_await api_.command({"POST", container_path(inspection["Id"].text(), "/kill")});
  co_return passed;
}

Task<Result<>> DockerRuntime::start(std::string id) {
  Result<> started = co_await api_.command({"POST", container_path(id, "/start")});
  if (!started && is_refusal_of_interface_sysctl(started.error().message)) started.error().code = Code::expired;
  CO_TRY(started);
  const Result<json::value> reply = co_await api_.call({.path = container_path(id, "/json")});
  // A container that removes itself may have gone already.
  if (!reply) co_return reply.error().code == Code::not_found ? Result<>() : Failure(reply.error());
  co_return co_await pass_gate(Peek(*reply));
}

Task<Result<>> DockerRuntime::stop(std::string id, Duration timeout) {
  const auto seconds = std::chrono::ceil<std::chrono::seconds>(timeout).count();
  return api_.command_unless_gone({"POST", container_path(id, "/stop"), {{"t", std::to_string(seconds)}}},
                                  timeout + 2min);
}

Task<Result<>> DockerRuntime::remove(std::string id) {
  gate_.forget(id);
  return api_.command_unless_gone({"DELETE", container_path(id), {{"force", "true"}}});
}

Task<Result<Consumption>> DockerRuntime::consumption(std::string id) {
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

Task<Result<StreamPtr>> DockerRuntime::dial(ContainerFacts sandbox, std::uint16_t port, DialTarget target) {
  return dial_sandbox(std::move(sandbox), port, target);
}

Task<Result<StreamPtr>> DockerRuntime::logs(ContainerFacts container, wire::LogOptions options) {
  const std::int64_t since_millis = options.since.time_since_epoch().count();
  const Pairs query{{"stdout", "true"},
                    {"stderr", "true"},
                    {"follow", fmt::to_string(options.follow)},
                    {"timestamps", fmt::to_string(options.timestamps)},
                    {"since", fmt::format("{}.{:03}", since_millis / 1000, since_millis % 1000)},
                    {"tail", options.tail ? std::to_string(*options.tail) : "all"}};
  CO_TRY_LET(log, co_await api_.open({.path = container_path(container.id, "/logs"), .query = query}));
  co_return decoded_docker_log(co_await CurrentLoop(), std::move(log), !container.tty, options.timestamps);
}

Task<Result<Execution>> DockerRuntime::exec(std::string id, wire::ExecOptions options) {
  const json::object wanted{{"Cmd", string_list(options.command)},
                            {"Tty", options.tty},
                            {"AttachStdin", options.input},
                            {"AttachStdout", true},
                            {"AttachStderr", true},
                            {"User", options.user}};
  CO_TRY_LET(made, co_await api_.call(json_request("POST", container_path(id, "/exec"), wanted)));
  const std::string session = Peek(made)["Id"].text();
  HttpRequest request =
      json_request("POST", fmt::format("/exec/{}/start", session), {{"Detach", false}, {"Tty", options.tty}});
  request.headers.insert(request.headers.end(), {{"connection", "Upgrade"}, {"upgrade", "tcp"}});
  CO_TRY_LET(stream, co_await api_.open(std::move(request)));
  co_return Execution{session, std::move(stream)};
}

Task<Result<>> DockerRuntime::resize(std::string session, std::int64_t rows, std::int64_t columns) {
  return api_.command(
      {"POST", fmt::format("/exec/{}/resize", session), {{"h", std::to_string(rows)}, {"w", std::to_string(columns)}}});
}

Task<Result<StreamPtr>> DockerRuntime::attach(std::string id) {
  // The engine would end the connection at Ctrl-P Ctrl-Q, and has no way to turn that off but bytes that are no text.
  return api_.open({"POST",
                    container_path(id, "/attach"),
                    {{"stream", "true"},
                     {"stdin", "true"},
                     {"stdout", "true"},
                     {"stderr", "true"},
                     {"detachKeys", "\xff,\xfe,\xff,\xfd"}},
                    {{"connection", "Upgrade"}, {"upgrade", "tcp"}}});
}

Task<Result<>> DockerRuntime::resize_container(std::string id, std::int64_t rows, std::int64_t columns) {
  return api_.command(
      {"POST", container_path(id, "/resize"), {{"h", std::to_string(rows)}, {"w", std::to_string(columns)}}});
}

Task<Result<std::string>> DockerRuntime::read_container_file(std::string id, std::string path) {
  constexpr std::int64_t largest_file = 1 << 20;
  CO_TRY_LET(tar, co_await api_.open({"GET", container_path(id, "/archive"), {{"path", path}}}));
  CO_TRY_LET(entry, co_await read_first_entry(*tar, largest_file));
  co_return std::move(entry.contents);
}

Task<Result<std::int64_t>> DockerRuntime::exit_code(std::string session) {
  // The engine has no call that waits, and may close the output just before it notes the exit.
  for (std::int64_t tries = 0;; ++tries) {
    CO_TRY_LET(reply, co_await api_.call({.path = fmt::format("/exec/{}/json", session)}));
    if (Peek(reply)["ExitCode"].exists() && !Peek(reply)["Running"].is_true())
      co_return Peek(reply)["ExitCode"].integer();
    co_await sleep(back_off(5ms, tries, 1s));
  }
}

}  // namespace drover
