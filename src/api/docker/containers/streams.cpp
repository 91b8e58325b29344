#include <algorithm>

#include "api/docker/containers/lookup.hpp"
#include "api/docker/routes.hpp"
#include "base/relay.hpp"
#include "cluster/access/attribution.hpp"
#include "dispatcher/engines.hpp"

namespace drover::docker {
namespace {

constexpr std::size_t engine_id_size = 64;

Reply pass_to_container(const Call& call, Access access) {
  CO_TRY_LET(found, subject_of(call, access));
  if (!found.is_made())
    co_return fail(Code::conflict, "the container {} has not been made yet; see drover why {}", found.name(),
                   found.replica->title());
  co_return co_await pass_on_to(call, found);
}

const Template& template_run_by(const Call& call, const Found& found) {
  return call.state().revision_of(*found.replica).revision->spec.replica_template;
}

/// The engine copies as root, so it would read and write other people's files in a host path.
Result<> check_copy(const Call& call) {
  TRY_LET(found, subject_of(call, Access::enter));
  const Template& pod = template_run_by(call, found);
  if (!pod.run_as || !mounts_host_paths(pod)) return {};
  return require_admin(call.caller,
                       "copy through the engine, which acts as root, with a container that mounts a host path; use "
                       "drover cp while it runs");
}

Result<> check_exec(const Call& call, const Found& found, const json::object& body) {
  static constexpr std::array<std::string_view, 12> harmless{
      "AttachStdin", "AttachStdout", "AttachStderr", "Cmd", "ConsoleSize", "Container",
      "Detach",      "DetachKeys",   "Env",          "Tty", "User",        "WorkingDir"};
  const std::optional<RunAs>& run_as = template_run_by(call, found).run_as;
  if (run_as && call.caller.role != Role::admin) {
    if (const FieldError objection = check_asked_user(*run_as, Peek(body)["User"].text()))
      return fail(Code::forbidden, "{}", *objection);
  }
  const Quota* quota = call.state().quota_of(found.replica->meta.ns);
  for (const auto& member : body) {
    if (is_blank(member.value()) || std::ranges::count(harmless, std::string_view(member.key())) > 0 ||
        (quota != nullptr && quota->spec.allow.privileged))
      continue;
    TRY(require_admin(call.caller, fmt::format("exec with {}, unless the namespace's Quota says so in allow.privileged",
                                               quote(member.key()))));
  }
  return {};
}

/// An engine counts no traffic for a container that the agent has wired.
Task<> add_traffic(Dispatcher& nodes, const Found& found, json::object& sample) {
  if (sample.contains("networks") || Peek(sample)["cpu_stats"]["system_cpu_usage"].integer() == 0) co_return;
  const Result<StreamPtr> tunnel = co_await nodes.attach(
      found.node(),
      {.purpose = wire::Purpose::interfaces, .uid = found.replica->meta.uid, .container = found.container});
  if (!tunnel) co_return;
  const Result<json::object> figures = (co_await read_to_end(**tunnel, 1U << 20U)).and_then(parse_json_object);
  if (figures && !figures->empty()) sample["networks"] = *figures;
}

Task<Result<>> relay_samples(Dispatcher& nodes, Found found, std::shared_ptr<Stream> engine, Stream& client) {
  StreamReader samples(*engine);
  while (true) {
    CO_TRY_LET(line, co_await samples.line());
    if (!line) co_return {};
    CO_TRY_LET(sample, parse_json_object(*line));
    co_await add_traffic(nodes, found, sample);
    CO_TRY(co_await client.write(to_json(sample) + '\n'));
  }
}

}  // namespace

Reply watch_container(Call& call) {
  CO_TRY_LET(found, subject_of(call, Access::read));
  CO_TRY_LET(reply, co_await pass_to_container(call, Access::read));
  if (call.action != "stats" || reply.status >= 400 || !found.replica->spec.address) co_return std::move(reply);
  if (const std::shared_ptr<Stream> engine = std::move(reply.stream)) {
    reply.stream = produced_by(call.cluster.loop(), [&nodes = call.nodes, found, engine](Stream& client) {
      return relay_samples(nodes, found, engine, client);
    });
    co_return std::move(reply);
  }
  CO_TRY_LET(sample, parse_json_object(reply.body));
  co_await add_traffic(call.nodes, found, sample);
  co_return reply_with(sample);
}

Reply list_processes(Call& call) {
  // The engine runs `ps` on the host with these options. Others could show variables, or the host's own processes.
  const std::string options = call.request.query.get("ps_args");
  if (!options.empty() && !is_among(options, "-e -ef ax aux -aux auxww waux"))
    CO_TRY(require_admin(call.caller, "give ps other options than -ef or aux"));
  co_return co_await pass_to_container(call, Access::read);
}

Reply attach_to_container(Call& call) {
  return pass_to_container(call, call.flag("stdin") ? Access::enter : Access::read);
}

Reply enter_container(Call& call) {
  if (call.action == "archive") CO_TRY(check_copy(call));
  co_return co_await pass_to_container(call, Access::enter);
}

Reply create_exec(Call& call) {
  CO_TRY_LET(found, subject_of(call, Access::enter));
  CO_TRY_LET(body, call.body());
  CO_TRY(check_exec(call, found, body));
  // With a uid alone, the container's own /etc/passwd and /etc/group would choose the groups.
  if (call.caller.role != Role::admin && template_run_by(call, found).run_as) body.erase("User");
  CO_TRY_LET(made, co_await ask(call, found.node(), {"POST", found.engine_path("exec"), {}, {}, to_json(body)}));
  // With its container's id in it, any server can tell later where it is.
  co_return reply_with(json::object{{"Id", Peek(made)["Id"].text() + found.id()}}, 201);
}

Reply use_exec(Call& call) {
  const std::string id = call.subject;
  const Failure unknown = fail(Code::not_found, "No such exec instance: {}", printable(id));
  if (id.size() != 2 * engine_id_size) co_return unknown;
  call.subject = id.substr(engine_id_size);
  co_await narrow_down_subject(call);
  CO_TRY_LET(found, subject_of(call, Access::enter));
  const std::string path = "/exec/" + escape_segment(id.substr(0, engine_id_size));
  CO_TRY_LET(details, co_await ask(call, found.node(), {"GET", path + "/json"}));
  if (Peek(details)["ContainerID"].text() != found.id()) co_return unknown;
  if (call.action != "json") co_return co_await pass_on(call, found.node(), qualified(path, call.action));
  details.as_object()["ID"] = id;
  co_return reply_with(details);
}

}  // namespace drover::docker
