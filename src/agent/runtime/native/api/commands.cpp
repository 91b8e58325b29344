// `docker exec` on a native node.

#include "agent/runtime/native/api/native_api.hpp"
#include "base/relay.hpp"

namespace drover {
namespace {

/// A client asks for the exit code just after the command has ended.
constexpr Duration life_of_ended_command = 5min;

}  // namespace

NativeReply NativeApi::create_command(NativeCall& call) {
  CO_TRY_LET(container, call.container());
  CO_TRY_LET(body, parse_json_object(call.request.body));
  const Peek asked(body);
  if (asked["Privileged"].is_true()) co_return fail(Code::not_allowed, "a privileged exec needs a node with Docker");
  if (!container->is_running()) co_return fail(Code::conflict, "container {} is not running", container->record->id);
  const Duration now = runtime_.context().loop.uptime();
  std::erase_if(commands_, [now](const auto& entry) {
    return entry.second.use_count() == 1 && now - entry.second->made > life_of_ended_command;
  });
  const wire::ExecOptions options{texts_of_list(asked["Cmd"]), asked["AttachStdin"].is_true(), asked["Tty"].is_true(),
                                  asked["User"].text()};
  const std::string id = new_native_id();
  commands_[id] = std::make_shared<Command>(
      Command{container, {options, texts_of_list(asked["Env"]), asked["WorkingDir"].text()}, now});
  co_return native_reply(json::object{{"Id", id}}, 201);
}

Task<> NativeApi::run_command(std::shared_ptr<Command> command, Execution execution, StreamPtr client) {
  Scope input(runtime_.context().loop);
  const auto pass_input = [](Stream& from, Stream& to, bool has_terminal) -> Task<> {
    // On a half-close conmon would close the terminal, and cut its output short.
    (void)co_await (has_terminal ? copy_leaving_open(from, to) : copy_stream(from, to));
  };
  if (client) input.spawn(pass_input(*client, *execution.stream, command->request.options.tty));
  if (!client || !co_await copy_leaving_open(*execution.stream, *client)) co_await drain(*execution.stream);
  command->exit_code = (co_await runtime_.exit_code(execution.id)).value_or(-1);
  command->made = runtime_.context().loop.uptime();
  if (client) client->finish_writing();
}

NativeReply NativeApi::use_command(NativeCall& call, std::string action) {
  if (!commands_.contains(call.subject))
    co_return fail(Code::not_found, "No such exec instance: {}", printable(call.subject));
  const std::shared_ptr<Command> command = commands_.at(call.subject);
  if (action == "json") {
    json::object state{{"ID", call.subject},
                       {"ContainerID", command->container->record->id},
                       {"Running", !command->session.empty() && !command->exit_code},
                       {"ExitCode", nullptr}};
    if (const std::optional<std::int64_t> code = command->exit_code) state["ExitCode"] = *code;
    co_return native_reply(state);
  }
  if (action == "resize") {
    const auto size = [&](const char* name) { return parse_integer(call.request.query.get(name)).value_or(0); };
    CO_TRY(co_await runtime_.resize(command->session, size("h"), size("w")));
    co_return HttpResponse{200};
  }
  if (!command->session.empty()) co_return fail(Code::conflict, "exec {} has already run", call.subject);
  CO_TRY_LET(execution, co_await runtime_.containers().exec(command->container, command->request));
  command->session = execution.id;
  const json::object body = parse_json_object(call.request.body).value_or(json::object());
  if (Peek(body)["Detach"].is_true()) {
    tasks_.spawn(run_command(command, std::move(execution), nullptr));
    co_return HttpResponse{200};
  }
  auto [ours, theirs] = make_pipe();
  tasks_.spawn(run_command(command, std::move(execution), std::move(ours)));
  Pairs headers{{"content-type", command->request.options.tty ? "application/vnd.docker.raw-stream"
                                                              : "application/vnd.docker.multiplexed-stream"}};
  const bool upgrades = !call.request.headers.get("upgrade").empty();
  if (upgrades) headers.insert(headers.end(), {{"connection", "Upgrade"}, {"upgrade", "tcp"}});
  co_return HttpResponse{upgrades ? 101 : 200, std::move(headers), {}, std::move(theirs)};
}

}  // namespace drover
