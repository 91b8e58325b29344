#include "api/docker/containers/scale_runs.hpp"

#include <algorithm>

#include "api/common/following.hpp"
#include "api/common/snapshots.hpp"
#include "api/common/status.hpp"
#include "api/docker/routes.hpp"
#include "base/encoding.hpp"
#include "base/relay.hpp"
#include "cluster/admission.hpp"
#include "cluster/relations.hpp"
#include "controllers/scaling/scale_requests.hpp"
#include "formats/commands/scale_command.hpp"
#include "formats/commands/scale_report.hpp"

namespace drover::docker {
namespace {

constexpr std::size_t most_runs_kept = 1000;
constexpr Duration run_lifetime = 1h;

struct Command {
  Caller caller;
  std::string ns;
  ScaleSpec spec;
  bool is_dry_run = false;
};

Result<ObjectPtr> submit(Cluster& cluster, const Command& command) {
  TRY(authorize(command.caller, Verb::write, ScaleRequest::info(), command.ns, ""));
  Transaction transaction(cluster);
  const std::string name =
      fmt::format("scale-{}{}", transaction.random().name_suffix(), transaction.random().name_suffix());
  TRY_LET(admitted, create_object(transaction, ScaleRequest::info(), scale_document(name, command.ns, command.spec)));
  TRY(accept_change(transaction, command.caller, admitted));
  TRY(begin_scale(transaction, *admitted.object->as<ScaleRequest>(), command.caller));
  if (command.is_dry_run) rehearse_scale(transaction, *admitted.object->as<ScaleRequest>());
  if (!command.is_dry_run) TRY(transaction.commit());
  return cluster.state().find(ScaleRequest::info(), command.ns, name);
}

Task<Result<ScaleStatus>> rehearse_command(Cluster& cluster, const Command& command) {
  CO_TRY_LET(reply, co_await read_on_snapshot(cluster, command.caller, 0, [&]() -> Result<HttpResponse> {
               TRY_LET(request, submit(cluster, command));
               return json_response(encode(request->as<ScaleRequest>()->status));
             }));
  CO_TRY_LET(text, body_or_error(std::move(reply)));
  co_return decode<ScaleStatus>(text, "status");
}

/// `tell` is given each status, the last one too.
Task<Result<ScaleStatus>> run_to_end(Cluster& cluster, const Command& command,
                                     std::function<void(const ScaleStatus&)> tell) {
  if (command.is_dry_run) {
    CO_TRY_LET(status, co_await rehearse_command(cluster, command));
    tell(status);
    co_return std::move(status);
  }
  CO_TRY_LET(request, submit(cluster, command));
  const auto has_ended = [&](const Object& object) {
    tell(object.as<ScaleRequest>()->status);
    return object.as<ScaleRequest>()->status.phase != ScalePhase::running;
  };
  CO_TRY_LET(last, co_await follow(cluster, request, has_ended));
  if (!has_ended(*last)) co_return fail(Code::failed, "{} was deleted, which halted it", last->title());
  co_return last->as<ScaleRequest>()->status;
}

/// Docker's own `-e` and `-l` count for every item.
Result<Command> read_command(const Call& call, Peek body) {
  Strings shared;
  for (const Peek line : body["Env"].items()) shared.insert(shared.end(), {"-e", line.text()});
  for (const auto& [key, value] : body["Labels"].texts())
    shared.insert(shared.end(), {"-l", fmt::format("{}={}", key, value)});
  Strings words;
  for (const Peek word : body["Cmd"].items()) words.push_back(word.text());
  TRY_LET(read, read_scale_words(words, shared));
  if (read.items.empty()) return fail(Code::bad_request, "write docker run scale -f FILTER -n NUMBER");

  Command command{call.caller, "", {std::move(read.items)}};
  command.ns = command.spec.namespace_or(call.usual_namespace());
  const NameMap<bool*> flags{
      {"--dry-run", &command.is_dry_run}, {"--queue", &command.spec.queue}, {"--wait", &command.spec.wait}};
  for (const std::string& word : read.rest) {
    if (!flags.contains(word))
      return fail(Code::bad_request, "docker run scale takes -f, -n, -e, -l, --dry-run, --queue and --wait, and not {}",
                  quote(word));
    *flags.at(word) = true;
  }
  TRY(authorize(call.caller, Verb::write, ScaleRequest::info(), command.ns, ""));
  return command;
}

}  // namespace

struct ScaleRuns::Run {
  Command command;
  bool has_terminal = false;
  Duration made_at{};
  bool has_started = false;
  std::string output;
  std::optional<int> exit_code;
  Signal changed;

  void say(wire::ExecChannel channel, const std::string& line) {
    output += has_terminal ? printable(line) + "\r\n" : wire::exec_frame(channel, printable(line) + '\n');
    changed.notify();
  }

  Task<Result<>> send_output(Stream& client) {
    for (std::size_t sent = 0; sent < output.size() || !exit_code;) {
      if (sent == output.size()) co_await changed.wait();
      const std::string more = output.substr(std::exchange(sent, output.size()));
      CO_TRY(co_await client.write(more));
    }
    co_return {};
  }

  Task<Result<>> send_exit_code(Stream& client) {
    while (!exit_code) co_await changed.wait();
    co_return co_await client.write(to_json(json::object{{"StatusCode", exit_code.value_or(1)}}) + '\n');
  }

  json::object description(const std::string& id) const {
    const bool runs = has_started && !exit_code;
    return {{"Id", id},
            {"Name", "/scale"},
            {"State", json::object{{"Status", runs          ? "running"
                                              : has_started ? "exited"
                                                            : "created"},
                                   {"Running", runs},
                                   {"ExitCode", exit_code.value_or(0)}}},
            {"Config", json::object{{"Image", "scale"}, {"Tty", has_terminal}}},
            {"HostConfig", json::object()}};
  }
};

bool ScaleRuns::is_meant_by(const Call& call) const {
  if (call.action == "create")
    return listed_image_name(Peek(call.body().value_or(json::object()))["Image"].text()) == "scale:latest";
  const std::shared_ptr<Run>* run = lookup(runs_, call.subject);
  return run != nullptr && (*run)->command.caller.token_uid == call.caller.token_uid;
}

Result<HttpResponse> ScaleRuns::create(const Call& call) {
  TRY_LET(body, call.body());
  TRY_LET(command, read_command(call, Peek(body)));
  const Duration now = cluster_.loop().uptime();
  std::erase_if(runs_, [&](const auto& entry) {
    return entry.second->made_at + run_lifetime < now || (entry.second->exit_code && runs_.size() >= most_runs_kept);
  });
  if (runs_.size() >= most_runs_kept)
    return fail(Code::unavailable, "{} scale commands are waiting to start", runs_.size());
  const std::string id = to_hex(secure_bytes(32));
  runs_[id] = std::make_shared<Run>(Run{std::move(command), Peek(body)["Tty"].is_true(), now});
  return reply_with(json::object{{"Id", id}, {"Warnings", json::array()}}, 201);
}

Task<> ScaleRuns::carry_out(std::shared_ptr<Run> run) {
  using wire::ExecChannel;
  ScaleReport report(run->command.is_dry_run);
  const Result<ScaleStatus> status = co_await run_to_end(cluster_, run->command, [&](const ScaleStatus& now) {
    for (const std::string& line : report.new_lines(now)) run->say(ExecChannel::output, line);
  });
  for (const std::string& line : status ? status->shortfalls : Strings{"drover: " + status.error().message})
    run->say(ExecChannel::error_output, line);
  run->exit_code = status ? ScaleReport::exit_code(*status) : status.error().code == Code::invalid ? 2 : 1;
  run->changed.notify();
}

Reply ScaleRuns::answer(Call& call) {
  if (call.action == "create") co_return create(call);
  const std::shared_ptr<Run> run = runs_.at(call.subject);
  const auto stream_of = [&](Task<Result<>> (Run::*send)(Stream&)) {
    return produced_by(cluster_.loop(), [run, send](Stream& client) { return (*run.*send)(client); });
  };
  if (call.action == "attach" && !call.request.headers.get("upgrade").empty())
    co_return upgrade_response("tcp", stream_of(&Run::send_output));
  if (call.action == "attach" || call.action == "logs")
    co_return HttpResponse{
        200, {{"content-type", "application/vnd.docker.raw-stream"}}, {}, stream_of(&Run::send_output)};
  if (call.action == "wait")
    co_return HttpResponse{200, {{"content-type", "application/json"}}, {}, stream_of(&Run::send_exit_code)};
  if (call.action == "json") co_return reply_with(run->description(call.subject));
  if (call.action == "resize") co_return HttpResponse{200};
  if (call.action == "start") {
    if (std::exchange(run->has_started, true)) co_return HttpResponse{304};
    tasks_.spawn(carry_out(run));
  } else if (call.action.empty()) {
    runs_.erase(call.subject);
  } else if (call.action == "kill" || call.action == "stop") {
    if (!run->exit_code)
      run->say(wire::ExecChannel::error_output, "The server carries on; see drover get scalerequests.");
    run->exit_code = run->exit_code.value_or(1);
    run->changed.notify();
  } else {
    co_return fail(Code::not_allowed, "{} is not supported for docker run scale", call.action);
  }
  co_return no_content();
}

Reply scale(Call& call) {
  CO_TRY_LET(body, call.body());
  CO_TRY_LET(items, read_scale_body(body));
  for (const auto& [name, value] : call.request.query) {
    if (name != "queue" && name != "wait" && name != "dryRun")
      co_return fail(Code::bad_request, "unknown parameter {}; there are queue, wait and dryRun", quote(name));
  }
  Command command{call.caller, "", {std::move(items), call.flag("queue"), call.flag("wait")}, call.flag("dryRun")};
  command.ns = command.spec.namespace_or(call.usual_namespace());
  CO_TRY_LET(status, co_await run_to_end(call.cluster, command, [](const ScaleStatus& /*unused*/) {}));
  for (const ScaleAction& action : status.actions) {
    if (action.type != ScaleActionType::seized)
      call.touched.emplace(command.ns, qualified("workload", action.workload));
  }
  if (status.phase == ScalePhase::failed) co_return fail(Code::conflict, "{}", join(status.shortfalls, " "));

  json::array names;
  for (const ScaleAction& action : status.actions) {
    if (action.type != ScaleActionType::seized) names.emplace_back(action.container);
  }
  HttpResponse reply = reply_with(names);
  for (const std::string& line : status.shortfalls)
    reply.headers.emplace_back("warning", "299 - " + to_json(json::string(line)));
  co_return reply;
}

}  // namespace drover::docker
