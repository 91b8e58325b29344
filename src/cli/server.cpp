#include "api/server.hpp"

#include <csignal>

#include "agent/docker_engine.hpp"
#include "base/log.hpp"
#include "base/version.hpp"
#include "cli/client.hpp"
#include "cli/commands.hpp"
#include "cli/data_folder.hpp"
#include "cli/simulated_nodes.hpp"
#include "cluster/deletion.hpp"
#include "io/process.hpp"
#include "io/socket.hpp"
#include "store/sqlite_store.hpp"

namespace drover {
namespace {

Result<NameMap<std::string>> parse_pairs(std::string_view flag, const Strings& given) {
  NameMap<std::string> pairs;
  for (const std::string& word : given) {
    const auto halves = cut(word, '=');
    if (!halves) return fail(Code::bad_request, "{}: write {} as KEY=VALUE", flag, quote(word));
    if (!pairs.emplace(halves->first, halves->second).second)
      return fail(Code::bad_request, "{}: {} is given twice", flag, quote(halves->first));
  }
  return pairs;
}

Result<NameMap<Quantity>> parse_amounts(std::string_view flag, const Strings& given) {
  TRY_LET(pairs, parse_pairs(flag, given));
  NameMap<Quantity> amounts;
  for (const auto& [name, text] : pairs) {
    if (!Resources().amounts().contains(name))
      return fail(Code::bad_request, "{}: {} is not one of cpu, memory and replicas", flag, quote(name));
    const Result<Quantity> amount = Quantity::parse(text);
    if (!amount) return while_doing(flag, amount.error());
    amounts[name] = *amount;
  }
  return amounts;
}

Result<AgentSettings> node_settings(const ServerOptions& options) {
  TRY_LET(labels, parse_pairs("--label", options.labels));
  Faults faults("--label", Source::user);
  check_user_labels(labels, faults);
  TRY(faults.result());
  TRY_LET(capacity, parse_amounts("--capacity", options.capacity));
  TRY_LET(reserve, parse_amounts("--reserve", options.reserve));
  return AgentSettings{.labels = labels, .capacity = capacity, .reserve = Resources::of(reserve)};
}

/// An agent in this process speaks the same messages as any other, through a pipe. It may be on another thread.
Task<Result<StreamPtr>> dial_in_process(Loop& server_loop, std::weak_ptr<Server> server) {
  auto [near, far] = make_pipe();
  server_loop.post([server, end = std::make_shared<StreamPtr>(std::move(far))] {
    if (const std::shared_ptr<Server> alive = server.lock()) alive->accept_agent(std::move(*end));
  });
  co_return std::move(near);
}

/// Nothing ran on them, so there is nothing to wait for.
Result<> forget_simulated_nodes(Cluster& cluster, std::int64_t kept) {
  std::set<std::string> names;
  for (std::int64_t number = 1; number <= kept; ++number) names.insert(SimulatedNodes::name(number));
  Transaction transaction(cluster);
  for (const ObjectPtr& node : cluster.state().list(Node::info())) {
    const bool is_wanted = names.contains(node->meta.name);
    if (node->as<Node>()->is_simulated() && !is_wanted) TRY(delete_object(transaction, *node, {.force = true}));
  }
  return transaction.commit();
}

}  // namespace

Exit run_server(ServerOptions options) {
  Loop& loop = co_await CurrentLoop();
  Signals stop(loop, {SIGINT, SIGTERM});
  // The log may be a pipe whose reader has gone, and a file may reach its size limit. Neither should end the server.
  (void)std::signal(SIGPIPE, SIG_IGN);
  (void)std::signal(SIGXFSZ, SIG_IGN);
  raise_open_file_limit();
  CO_TRY_LET(settings, node_settings(options));
  if (options.docker.empty() && !options.no_node) options.docker = environment_variable("DOCKER_HOST").value_or("");
  CO_TRY_LET(engine_socket, socket_path_of(options.docker.empty() ? "unix:///var/run/docker.sock" : options.docker));

  CO_TRY_LET(folder, DataFolder::open(options.data.empty() ? usual_data_folder() : options.data));
  if (!options.no_node) {
    CO_TRY_LET(name, folder.node_name(options.name));
    if (name.starts_with("sim-") && options.simulate > 0)
      co_return fail(Code::bad_request, "--simulate needs the names that start with sim-");
    settings.node = name;
  }
  CO_TRY_LET(key, folder.cluster_key());
  CO_TRY_LET(store, open_sqlite_store(folder.store_path()));
  Cluster cluster(loop, *store, key, Random::from_system());
  CO_TRY(co_await cluster.open());
  CO_TRY(forget_simulated_nodes(cluster, options.simulate));
  const auto server = std::make_shared<Server>(cluster);
  CO_TRY_LET(listener, Listener::open(loop, folder.socket_path()));

  const Agent::Dialer dial = [&loop, weak = std::weak_ptr(server)] { return dial_in_process(loop, weak); };
  DockerEngine engine(engine_socket);
  std::optional<Agent> agent;
  if (!options.no_node) agent.emplace(loop, engine, settings, dial);
  std::optional<SimulatedNodes> simulated;
  if (options.simulate > 0) simulated.emplace(options.simulate, dial);

  log::info("drover {} is serving on unix://{}", version(), folder.socket_path());
  co_await first_of(
      serve_http(*listener, [&](Result<HttpRequest> request) { return server->answer(std::move(request)); }),
      stop.next());
  log::info("stopping; containers are left running");
  co_return exit_code::done;
}

}  // namespace drover
