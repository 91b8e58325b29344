#include "cli/apply/compose_project.hpp"

#include "api/common/status.hpp"
#include "api/rest/actions/takeover.hpp"
#include "base/waiting.hpp"
#include "cli/output.hpp"
#include "model/network.hpp"
#include "model/node.hpp"
#include "model/volume.hpp"
#include "wire/labels.hpp"

namespace drover {
namespace {

constexpr std::string_view compose_prefix = "com.docker.compose.";
constexpr Duration longest_stop = 1h;
constexpr Duration settling_limit = 2min;

std::string compose_label(Peek container, std::string_view name) {
  return container["Config"]["Labels"][fmt::format("{}{}", compose_prefix, name)].text();
}

std::string container_name_of(Peek container) { return container["Name"].text().substr(1); }
bool runs(Peek container) { return container["State"]["Running"].is_true(); }
bool is_one_off(Peek container) { return compose_label(container, "oneoff") == "True"; }

std::string path_of_container(Peek container, std::string_view action = "") {
  return fmt::format("/containers/{}{}", escape_segment(container["Id"].text()), action);
}

/// Drover has a network in an engine only if that does not span nodes, or if the node does not route.
bool needs_its_name(const Conversion& conversion, const std::string& network, bool is_node_routed) {
  return std::ranges::any_of(conversion.documents, [&](const Document& document) {
    const Peek spec = Peek(document.body)["spec"];
    return document.kind() == Network::info().name && spec["engineName"].text() == network &&
           (!is_node_routed || !NetworkSpec{network, spec["docker"].members()}.spans_nodes());
  });
}

}  // namespace

ComposeProject::ComposeProject(Client& client, std::string name, Peek node)
    : client_(client),
      name_(std::move(name)),
      node_(node["metadata"]["name"].text()),
      is_node_routed_(node["status"]["network"]["mode"].text() == name_of(NetworkMode::routed)),
      engine_([this] {
        const std::string path = client_.target(Node::info(), node_).path() + "/engine";
        return client_.open({"POST", path, {}, upgrade_headers(engine_protocol)});
      }) {}

Task<Result<>> ComposeProject::inspect_all() {
  const json::object filters{{"label", string_list({fmt::format("{}project={}", compose_prefix, name_)})}};
  CO_TRY_LET(listed, co_await engine_.call(
                         {.path = "/containers/json", .query = {{"all", "1"}, {"filters", to_json(filters)}}}));
  for (const Peek entry : Peek(listed).items()) {
    // A container also has the project's label if only its image was built by Compose.
    if (entry["Labels"][labels::uid].exists() ||
        !entry["Labels"][fmt::format("{}config-hash", compose_prefix)].exists())
      continue;
    CO_TRY_LET(container, co_await engine_.call({.path = path_of_container(entry, "/json")}));
    containers_.push_back(std::move(container));
  }
  if (containers_.empty()) co_return {};
  CO_TRY_LET(networks, co_await engine_.call({.path = "/networks", .query = {{"filters", to_json(filters)}}}));
  for (const Peek network : Peek(networks).items()) {
    if (!network["Labels"][labels::network].exists()) networks_.emplace_back(network.members());
  }
  co_return {};
}

Task<Result<std::unique_ptr<ComposeProject>>> ComposeProject::find(Client& client, std::string name) {
  const Result<json::object> nodes = co_await client.get(client.target(Node::info()));
  if (!nodes) co_return while_doing("taking over a project takes an admin", nodes.error());
  std::vector<std::unique_ptr<ComposeProject>> found;
  for (const Peek node : Peek(*nodes)["items"].items()) {
    const Peek status = node["status"];
    if (status["phase"].text() != name_of(NodePhase::ready) || status["agentLabels"][simulated_label].exists())
      continue;
    auto project = std::make_unique<ComposeProject>(client, name, node);
    if (const Result<> inspected = co_await project->inspect_all(); !inspected)
      co_return while_doing("cannot look for the project on " + project->node(), inspected.error());
    if (!project->containers_.empty()) found.push_back(std::move(project));
  }
  const auto is_stopped = [](const std::unique_ptr<ComposeProject>& project) { return !project->is_running(); };
  if (!std::ranges::all_of(found, is_stopped)) std::erase_if(found, is_stopped);
  if (found.empty())
    co_return fail(Code::not_found,
                   "docker compose has no containers of the project {} on any ready node; give its name with -p, or "
                   "apply without --take-over",
                   quote(name));
  if (found.size() > 1)
    co_return fail(Code::conflict, "docker compose has the project {} on both {} and {}; take one of them down first",
                   quote(name), found[0]->node(), found[1]->node());
  co_return std::move(found.front());
}

std::vector<Peek> ComposeProject::running_in_start_order() const {
  std::vector<Peek> running;
  for (const json::value& container : containers_) {
    if (runs(Peek(container))) running.emplace_back(container);
  }
  std::ranges::sort(running, {},
                    [](Peek container) { return parse_time(container["State"]["StartedAt"].text()).value_or(Time()); });
  return running;
}

bool ComposeProject::is_running() const { return !running_in_start_order().empty(); }

Result<> ComposeProject::add_data_to(ReadOptions& options) const {
  for (const json::value& value : containers_) {
    const Peek container(value);
    const std::string service = compose_label(container, "service");
    for (const Peek mount : is_one_off(container) ? std::vector<Peek>() : container["Mounts"].items()) {
      if (mount["Type"].text() == "bind" && mount["RW"].is_true())
        options.taken_binds.push_back({node_, mount["Source"].text()});
      if (mount["Type"].text() != "volume") continue;
      const TakenVolume taken{node_, mount["Name"].text(), service, mount["Destination"].text()};
      const auto is_a_siblings = [&](const TakenVolume& other) {
        return other.service == service && other.target == taken.target && other.engine_name != taken.engine_name;
      };
      if (std::ranges::any_of(options.taken_volumes, is_a_siblings))
        return fail(Code::conflict,
                    "each container of {} has a nameless volume of its own at {}, and only one can be taken over; "
                    "scale the service to 1 first",
                    service, taken.target);
      options.taken_volumes.push_back(taken);
    }
  }
  return {};
}

Result<> ComposeProject::check_covered_by(const Conversion& conversion) const {
  for (const Peek container : running_in_start_order()) {
    if (is_one_off(container))
      return fail(Code::conflict, "{} on {} is from docker compose run; let it end first", container_name_of(container),
                  node_);
    if (!conversion.services.contains(compose_label(container, "service")))
      return fail(Code::conflict,
                  "{} runs on {}, and these files have no service {} that is turned on; give the same -f and --profile "
                  "as to docker compose, or stop it",
                  container_name_of(container), node_, quote(compose_label(container, "service")));
  }
  return {};
}

Peek ComposeProject::container_of(const std::string& service) const {
  for (const json::value& container : containers_) {
    if (compose_label(Peek(container), "service") == service && !is_one_off(Peek(container))) return Peek(container);
  }
  return {};
}

Pairs ComposeProject::trial_query() const {
  Pairs query{{"takeOver", node_}};
  for (const Peek container : running_in_start_order()) query.emplace_back("stopping", container_name_of(container));
  return query;
}

void ComposeProject::print_dry_run() const {
  for (const Peek container : running_in_start_order())
    say(fmt::format("{} on {} would be stopped, and removed once the project is ready (dry run)",
                    container_name_of(container), node_));
}

Task<Result<>> ComposeProject::free_network(const json::value& network) {
  CO_TRY(co_await engine_.call({"DELETE", "/networks/" + escape_segment(Peek(network)["Id"].text())}));
  removed_networks_.push_back(network);
  co_return {};
}

Task<Result<>> ComposeProject::until_node_sees_none() {
  const Target target = client_.target(Node::info(), node_);
  ObjectWatcher watcher(client_, target);
  while (true) {
    CO_TRY_LET(document, co_await watcher.next());
    CO_TRY_LET(node, typed_unless_deleted<Node>(target, std::move(document)));
    if (std::ranges::count(node->status.compose_projects, name_) == 0) co_return {};
  }
}

Task<Result<>> ComposeProject::stop_containers(const Conversion& conversion) {
  std::vector<Peek> running = running_in_start_order();
  // What started last may depend on what started first.
  std::ranges::reverse(running);
  for (const Peek container : running) {
    say(fmt::format("stopping {} on {}", container_name_of(container), node_));
    CO_TRY(co_await engine_.call({"POST", path_of_container(container, "/stop")}, longest_stop));
  }
  for (const json::value& network : networks_) {
    if (needs_its_name(conversion, Peek(network)["Name"].text(), is_node_routed_))
      CO_TRY(co_await free_network(network));
  }
  co_return co_await with_timeout(settling_limit, until_node_sees_none());
}

Task<Result<>> ComposeProject::put_back_network(const json::value& network) {
  const std::string name = Peek(network)["Name"].text();
  const std::string path = "/networks/" + escape_segment(name);
  // The node removes Drover's network of that name a moment after its Network has gone.
  while (co_await engine_.call({.path = path})) co_await sleep(100ms);
  json::object body;
  for (const auto& field : Peek(network).members()) {
    if (is_among(field.key(), "Name Driver IPAM Internal Attachable EnableIPv6 Options Labels"))
      body[field.key()] = field.value();
  }
  CO_TRY(co_await engine_.call(json_request("POST", "/networks/create", body)));
  // A container knows its networks by their ids.
  for (const json::value& container : containers_) {
    const Peek endpoint = Peek(container)["NetworkSettings"]["Networks"][name];
    if (!endpoint.exists()) continue;
    json::object request{{"Container", Peek(container)["Id"].text()}, {"Force", true}};
    (void)co_await engine_.call(json_request("POST", path + "/disconnect", request));
    for (const auto& field : endpoint.members()) {
      if (is_among(field.key(), "Aliases IPAMConfig Links DriverOpts"))
        object_at(request, "EndpointConfig")[field.key()] = field.value();
    }
    CO_TRY(co_await engine_.call(json_request("POST", path + "/connect", request)));
  }
  co_return {};
}

Task<Result<>> ComposeProject::resume() {
  for (const json::value& network : removed_networks_)
    CO_TRY(co_await with_timeout(settling_limit, put_back_network(network)));
  Result<> outcome;
  for (const Peek container : running_in_start_order()) {
    say(fmt::format("starting {} on {}", container_name_of(container), node_));
    const Result<json::value> started = co_await engine_.call({"POST", path_of_container(container, "/start")});
    if (!started && outcome) outcome = while_doing("cannot start " + container_name_of(container), started.error());
  }
  co_return outcome;
}

Task<Result<>> ComposeProject::retire() {
  for (const json::value& container : containers_)
    CO_TRY(co_await engine_.call({"DELETE", path_of_container(Peek(container))}));
  // Errors are ignored, because a network that another project's containers use must stay.
  for (const json::value& network : networks_)
    (void)co_await engine_.call({"DELETE", "/networks/" + escape_segment(Peek(network)["Id"].text())});
  co_return {};
}

}  // namespace drover
