#include "agent/network/dns/names.hpp"
#include "support/expect.hpp"

namespace drover {
namespace {

/// A client on n1, and replicas of `web` on n2 and n3 that share an alias. The one on n1 runs, and is not ready.
wire::Directory web_on_three_nodes() {
  constexpr std::string_view text = R"({complete: true,
      peers: {n1: {subnet: 10.208.64.0/22}, n2: {subnet: 10.208.68.0/22}, n3: {subnet: 10.208.72.0/22}},
      members: {
        a: {namespace: shop, node: n1, address: 10.208.64.5, scopes: {back: []}, services: [web], fallback: true},
        b: {namespace: shop, node: n2, address: 10.208.68.5, scopes: {back: [alias]}, services: [web], ready: true},
        c: {namespace: shop, node: n3, address: 10.208.72.5, scopes: {back: [alias]}, services: [web], ready: true}},
      services: {shop/web: {namespace: shop, name: web, address: 10.208.0.1, spec: {selector: {}}}}})";
  return must(decode<wire::Directory>(to_json(yaml(text)), "directory"));
}

Topology scene_with_silent(const wire::Directory& directory, const Strings& nodes) {
  std::set<Subnet> silent;
  for (const std::string& node : nodes) silent.insert(directory.peers.at(node)->subnet);
  return {directory, "n1", silent};
}

TEST(SilentNodes, AServiceAvoidsThemWhileItHasAnywhereElseToGo) {
  const wire::Directory directory = web_on_three_nodes();
  wire::ServiceEntry web = *directory.services.at("shop/web");
  const auto nodes_used = [&](const Strings& silent) {
    Strings nodes;
    for (const wire::Member* member : scene_with_silent(directory, silent).endpoints_of(web))
      nodes.push_back(member->node);
    return nodes;
  };
  EXPECT_THAT(nodes_used({"n2"}), ElementsAre("n3"));
  EXPECT_THAT(nodes_used({"n2", "n3"}), ElementsAre("n2", "n3"));
  web.spec.falls_back_to_unready = true;
  EXPECT_THAT(nodes_used({"n3"}), ElementsAre("n2"));
  EXPECT_THAT(nodes_used({"n2", "n3"}), ElementsAre("n1"));
}

TEST(SilentNodes, ASharedAliasLeavesThemOutUnlessNothingWouldBeLeft) {
  const wire::Directory directory = web_on_three_nodes();
  const auto hosts = [&](const Strings& silent) {
    const Topology scene = scene_with_silent(directory, silent);
    return names_for(scene, scene.views.begin()->second).hosts;
  };
  EXPECT_THAT(hosts({"n2"}), testing::StartsWith("10.208.72.5 alias\n10.208.72.5 alias.back\n"));
  EXPECT_THAT(hosts({"n2", "n3"}), testing::StartsWith("10.208.68.5 alias\n10.208.72.5 alias\n"));
}

}  // namespace
}  // namespace drover
