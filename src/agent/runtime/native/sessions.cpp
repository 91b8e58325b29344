#include "agent/runtime/native/sessions.hpp"

#include <sys/socket.h>

#include <csignal>

#include "agent/runtime/container_process.hpp"
#include "agent/runtime/native/cgroups.hpp"
#include "agent/runtime/native/oci_spec.hpp"
#include "io/confinement.hpp"

namespace drover {
namespace {

/// The command is confined as the container's first process is, so it starts from that one's configuration.
Result<json::object> process_for(const ContainerRecord& container, const std::string& config_file,
                                 const std::string& root, const SessionRequest& request) {
  TRY_LET(spec, read_file(config_file, 16U << 20U).and_then(parse_json_object));
  json::object process = Peek(spec)["process"].members();
  const std::string& asked = request.options.user;
  TRY_LET(user, resolve_user_in(root, asked.empty() ? container.config()["User"].text() : asked,
                                texts_of_list(container.host_config()["GroupAdd"])));
  const auto sets_home = [](const std::string& line) { return line.starts_with("HOME="); };
  const bool has_own_home = std::ranges::any_of(texts_of_list(container.config()["Env"]), sets_home);
  Strings lines = request.variables;
  for (const std::string& line : texts_of_list(Peek(process)["env"])) {
    const auto has_same_name = [&](const std::string& other) {
      return split(other, '=').front() == split(line, '=').front();
    };
    if (std::ranges::none_of(request.variables, has_same_name) && (has_own_home || !sets_home(line)))
      lines.push_back(line);
  }
  process["args"] = string_list(request.options.command);
  process["env"] = oci_environment(std::move(lines), "", user, request.options.tty);
  process["terminal"] = request.options.tty;
  if (!asked.empty()) process["user"] = oci_user(user);
  if (!request.folder.empty()) process["cwd"] = request.folder;
  return process;
}

/// As under Docker and in a shell, a command that cannot be run says why and exits with 126 or 127. This leaves that
/// code in the folder, and gives a socket with the words as conmon would send them.
Result<FileDescriptor> refused_command(const Monitored& command, const std::string& why) {
  TRY(update_file(qualified(command.folder, "exit"), why.find("not found") == std::string::npos ? "126" : "127", 0600));
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends.data()) != 0)
    return system_failure("cannot make a socket");
  FileDescriptor ours(ends[0]);
  TRY(write_all(FileDescriptor(ends[1]).get(), "its output", fmt::format("\2{:.4000}\r\n", why)));
  return ours;
}

}  // namespace

Task<Result<Execution>> Sessions::open(OciPrograms programs, NativeContainerPtr container, SessionRequest request) {
  const std::optional<std::string> first_process = proc_folder_of(container->facts());
  if (!first_process) co_return fail(Code::conflict, "container {} is not running", container->record->id);
  if (container->run.is_frozen) co_return fail(Code::conflict, "container {} is paused", container->record->id);
  if (request.options.command.empty()) co_return fail(Code::bad_request, "no command was given");
  CO_TRY_LET(folder, make_scratch_folder(context_));
  const Monitored command{container->run_id(), *folder, request.options.tty, request.options.input};
  using Attached = Result<std::shared_ptr<FileDescriptor>>;
  CO_TRY_LET(socket,
             co_await context_.threads.run<Attached>([programs, command, request, folder, record = container->record,
                                                      config = container->run_file("config.json"),
                                                      root = *first_process + "/root"]() -> Attached {
               TRY_LET(process, process_for(*record, config, root, request));
               TRY(update_file(qualified(*folder, "process.json"), to_json(process), 0600));
               if (!has_cgroups_v2()) TRY(detach_thread_from_host_mounts());
               hide_hybrid_cgroups();
               Result<FileDescriptor> begun = programs.exec(command);
               TRY_LET(attached, begun ? std::move(begun) : refused_command(command, begun.error().message));
               return std::make_shared<FileDescriptor>(std::move(attached));
             }));
  const auto session = std::make_shared<Session>();
  session->folder = folder;
  session->container_id = container->record->id;
  session->connect(context_.loop, std::move(*socket));
  std::erase_if(open_, [](const auto& entry) { return entry.second.expired(); });
  const std::string id = new_native_id();
  open_[id] = session;
  co_return Execution{id, console_stream(session, request.options.tty)};
}

Result<std::shared_ptr<Sessions::Session>> Sessions::find(std::string_view id) const {
  const std::weak_ptr<Session>* known = lookup(open_, id);
  if (std::shared_ptr<Session> session = known == nullptr ? nullptr : known->lock()) return session;
  return fail(Code::not_found, "No such exec instance: {}", printable(id));
}

Result<> Sessions::resize(std::string_view id, std::int64_t rows, std::int64_t columns) const {
  TRY_LET(session, find(id));
  return resize_terminal_in(*session->folder, rows, columns);
}

Task<Result<std::int64_t>> Sessions::exit_code(std::string id) const {
  CO_TRY_LET(session, find(id));
  const std::optional<std::int64_t> code = co_await await_exit_code(*session->folder);
  if (!code) co_return fail(Code::failed, "the command's conmon has ended without its exit code");
  co_return *code;
}

void Sessions::kill(std::string_view id) const {
  const std::shared_ptr<Session> session = find(id).value_or(nullptr);
  if (!session) return;
  const auto pid = static_cast<std::int32_t>(number_in_file(qualified(*session->folder, "pid")).value_or(0));
  if (proc_folder_of({.id = session->container_id, .pid = pid})) ::kill(pid, SIGKILL);
}

}  // namespace drover
