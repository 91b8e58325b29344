#include <sys/utsname.h>

#include "api/docker/routes.hpp"
#include "base/version.hpp"
#include "cluster/listing.hpp"
#include "state/gpus.hpp"

namespace drover::docker {
namespace {

constexpr std::size_t most_nodes_shown = 50;

std::string spoken_version() { return fmt::format("1.{}", api_version); }

std::string machine() {
  utsname host{};
  ::uname(&host);
  return static_cast<const char*>(host.machine);
}

json::array pair_of(std::string name, std::string value) { return string_list({std::move(name), std::move(value)}); }

std::string summary_of(const NodeView& view) {
  const Node& node = *view.node;
  std::string words = fmt::format("{}, {}, {}, CPU {}/{}, memory {}Mi/{}Mi", name_of(node.status.phase),
                                  name_of(node.spec.availability), counted(view.used.replicas, "replica"),
                                  quantity_of("cpu", view.used.cpu_millis).text(),
                                  quantity_of("cpu", view.allocatable.cpu_millis).text(), view.used.memory_bytes >> 20,
                                  view.allocatable.memory_bytes >> 20);
  const auto is_taken = [&](const std::string& id) { return free_of_gpu(view, id) < whole_gpu; };
  if (!node.status.gpus.empty())
    words += fmt::format(", GPUs {}/{}", std::ranges::count_if(node.status.gpus, is_taken), node.status.gpus.size());
  return words;
}

void add_nodes(const Call& call, json::object& info) {
  const std::vector<ObjectPtr> nodes = call.state().list(Node::info());
  json::array lines(1, pair_of("Nodes", std::to_string(nodes.size())));
  Resources capacity;
  for (const ObjectPtr& node : nodes) {
    capacity += Resources::of(node->as<Node>()->status.capacity);
    if (lines.size() <= most_nodes_shown)
      lines.emplace_back(pair_of(" " + node->meta.name, summary_of(*call.state().node(node->meta.name))));
  }
  if (nodes.size() > most_nodes_shown) lines.emplace_back(pair_of(" The rest", "see drover get nodes"));
  info["DriverStatus"] = std::move(lines);
  info["NCPU"] = capacity.cpu_millis / 1000;
  info["MemTotal"] = capacity.memory_bytes;
}

}  // namespace

Reply ping(Call& /*call*/) {
  co_return HttpResponse{200,
                         {{"content-type", "text/plain; charset=utf-8"},
                          {"api-version", spoken_version()},
                          {"ostype", "linux"},
                          {"docker-experimental", "false"},
                          {"builder-version", "2"},
                          {"swarm", "inactive"}},
                         "OK"};
}

Reply show_version(Call& /*call*/) {
  static const NameMap<std::string> go_names{{"x86_64", "amd64"}, {"aarch64", "arm64"}};
  const std::string* arch = lookup(go_names, machine());
  json::object reply{{"ApiVersion", spoken_version()},
                     {"MinAPIVersion", "1.24"},
                     {"Os", "linux"},
                     {"Arch", arch == nullptr ? machine() : *arch}};
  reply["Components"] = json::array(1, json::object{{"Name", "Engine"}, {"Version", version()}, {"Details", reply}});
  reply["Version"] = version();
  object_at(reply, "Platform")["Name"] = "Drover";
  co_return reply_with(reply);
}

Reply show_info(Call& call) {
  std::int64_t all = 0;
  std::int64_t running = 0;
  co_await visit_in_slices(call.state(), Replica::info(), call.caller.ns, [&](const Object& replica) {
    for (const ContainerStatus& container : replica.as<Replica>()->status.containers) {
      ++all;
      running += container.running ? 1 : 0;
    }
  });
  json::object info{{"ID", call.cluster.identity().id},
                    {"Name", "drover"},
                    {"ServerVersion", version()},
                    {"Driver", "drover"},
                    {"OSType", "linux"},
                    {"OperatingSystem", "Drover"},
                    {"Architecture", machine()},
                    {"SystemTime", format_time(call.cluster.loop().now())},
                    {"Containers", all},
                    {"ContainersRunning", running},
                    {"ContainersPaused", 0},
                    {"ContainersStopped", all - running},
                    {"Images", call.nodes.count_images()}};
  // Each node's engine says for itself what it cannot do, and an older client would warn of all that is false here.
  for (const char* field : {"MemoryLimit", "SwapLimit", "CpuCfsPeriod", "CpuCfsQuota", "CPUShares", "CPUSet",
                            "PidsLimit", "IPv4Forwarding", "BridgeNfIptables", "BridgeNfIp6tables", "OomKillDisable"})
    info[field] = true;
  object_at(info, "Swarm")["LocalNodeState"] = "inactive";
  if (call.caller.ns.empty()) add_nodes(call, info);
  co_return reply_with(info);
}

}  // namespace drover::docker
