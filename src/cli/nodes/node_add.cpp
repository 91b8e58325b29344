#include "base/random.hpp"
#include "cli/daemon/local_node.hpp"
#include "cli/daemon/service.hpp"
#include "cli/nodes/host_setup.hpp"
#include "cli/nodes/node_readiness.hpp"
#include "cli/output.hpp"
#include "io/endpoint.hpp"
#include "model/token.hpp"

namespace drover {
namespace {

/// All that can be refused without a connection.
Result<> check_add_options(const NodeAddOptions& options) {
  if (const FieldError objection = check_ssh_address(options.address)) return fail(Code::bad_request, "{}", *objection);
  if (const FieldError objection = options.node.name.empty() ? std::nullopt : check_name(options.node.name))
    return fail(Code::bad_request, "--name: {}", *objection);
  if (!options.servers.empty()) TRY(Endpoint::parse_list(options.servers));
  TRY(check_savable(options.join_flags));
  return check_node_options(options.node);
}

class NodeAddition {
 public:
  NodeAddition(Client& client, const SetupPlan& plan, NodeAddOptions options)
      : client_(client), plan_(plan), options_(std::move(options)), host_(plan, options_.address) {}

  Task<Result<>> run() {
    const Result<> added = co_await take_steps();
    co_await host_.clean_up();
    if (!added) co_return Failure(host_.explained(added.error()));
    co_return {};
  }

 private:
  Task<Result<>> take_steps() {
    CO_TRY(co_await host_.connect(options_.join_flags));
    const HostSurvey& found = host_.survey();
    if (!found.node_name.empty() && !options_.node.name.empty() && found.node_name != options_.node.name)
      co_return fail(Code::failed, "it is the node {} already, and its containers carry that name", found.node_name);
    CO_TRY(co_await host_.prepare());
    const bool agent_runs = !found.running_hash.empty();
    if (!agent_runs) CO_TRY(co_await put_program_in_place());
    if (agent_runs && found.running_hash != host_.binary().sha256)
      host_.tell("its agent is another build of drover, which only drover node upgrade replaces");
    // An agent looks for the network's programs only when it starts.
    if (agent_runs && !host_.has_changes() && found.has_same_flags && servers() == found.servers) {
      host_.tell(fmt::format("it is the node {} already", found.node_name));
    } else {
      CO_TRY(co_await join_cluster());
    }
    CO_TRY_LET(name, co_await host_.read_node_name());
    CO_TRY(co_await record_ssh_address(client_, name, options_.address));
    host_.tell(fmt::format("waiting for the node {}", name));
    CO_TRY(co_await until_node_is_ready(client_, name, {found.routes(), 0s, plan_.options.timeout}));
    say(fmt::format("node/{} is ready{}", name, found.routes() ? " for traffic" : ""));
    co_return {};
  }

  std::string servers() const {
    if (!options_.servers.empty()) return options_.servers;
    const HostSurvey& found = host_.survey();
    return found.node_name.empty() || found.servers.empty() ? plan_.server_addresses.front() : found.servers;
  }

  Task<Result<>> put_program_in_place() {
    const std::string& program = host_.survey().program;
    if (host_.new_program() == program) co_return {};
    CO_TRY(co_await host_.run("put drover in place", R"(mv -f "$1" "$2")", {host_.new_program(), program}));
    host_.note_change(program);
    co_return {};
  }

  /// The token serves this one join. It goes over the connection's input, and is revoked afterwards.
  Task<Result<>> join_cluster() {
    const Target token = client_.target(Token::info(), "node-add-" + Random::from_system().name_suffix());
    const Result<std::string> text = co_await create_token(client_, token.name, {{"role", "node"}, {"ttl", "10m"}});
    if (!text) co_return while_doing("cannot make a token", text.error());
    Strings words{host_.survey().program, "join", servers(), "--install", "--token=-"};
    std::ranges::copy(host_.survey().flags, std::back_inserter(words));
    host_.tell("joining " + servers());
    const Result<std::string> joined = co_await host_.run("join", R"(exec "$@")", std::move(words), *text);
    // If this fails, it expires.
    (void)co_await client_.call({"DELETE", token.path()});
    host_.note_change(joined ? "drover-agent.service, which runs"
                             : "what the join has written to " + host_.survey().data_folder());
    CO_TRY(joined);
    co_return {};
  }

  Client& client_;
  const SetupPlan& plan_;
  NodeAddOptions options_;
  HostSetup host_;
};

}  // namespace

Exit run_node_add(Client& client, NodeAddOptions options) {
  CO_TRY(check_add_options(options));
  CO_TRY_LET(plan, co_await SetupPlan::make(client, options.host));
  if (options.servers.empty() && plan.server_addresses.empty())
    co_return fail(Code::failed, "no other host can reach the server; start it with --listen HOST:PORT");
  CO_TRY(co_await NodeAddition(client, plan, std::move(options)).run());
  co_return exit_code::done;
}

}  // namespace drover
