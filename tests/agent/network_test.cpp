#include "agent/network/dns/names.hpp"
#include "agent/network/firewall/rules.hpp"
#include "agent/runtime/docker/endpoints.hpp"
#include "support/expect.hpp"

namespace drover {
namespace {

wire::Directory directory_from(std::string_view text) {
  return must(decode<wire::Directory>(to_json(yaml(text)), "directory"));
}

wire::Directory two_nodes() {
  wire::Directory all;
  all.take(directory_from(R"({complete: true, settings: {dns: {hosts: {db: [192.0.2.1], nas: [192.0.2.2]}}},
      peers: {n1: {address: 192.0.2.11, subnet: 10.208.64.0/22}, n2: {address: 192.0.2.12, subnet: 10.208.68.0/22}},
      members: {
        a: {namespace: shop, node: n1, address: 10.208.64.5, scopes: {shop/: [client], back: [client]}},
        b: {namespace: shop, node: n2, address: 10.208.68.5, scopes: {shop/: [web-1, web]}, services: [web], ready: true},
        c: {namespace: shop, node: n2, address: 10.208.68.6, scopes: {back: [DB, "two words\n192.0.2.9 bank"]}},
        d: {namespace: lab, node: n2, address: 10.208.68.7, scopes: {lab/: [secret]}}},
      services: {
        shop/web: {namespace: shop, name: web, address: 10.208.0.1, spec: {selector: {}, ports: [{port: 80}]}},
        lab/open: {namespace: lab, name: open, address: 10.208.0.2, spec: {selector: {}, exported: true}},
        lab/shut: {namespace: lab, name: shut, address: 10.208.0.3, spec: {selector: {}}}}})"));
  return all;
}

NftTable table_of(const wire::Directory& directory) { return rules_for(Topology(directory, "n1"), {}); }

TEST(Names, AViewHasItsOwnScopesAndServicesAndWhatIsExported) {
  const wire::Directory directory = two_nodes();
  const Topology scene(directory, "n1");
  ASSERT_THAT(scene.views, SizeIs(1));
  const std::string hosts = names_for(scene, scene.views.begin()->second).hosts;
  EXPECT_THAT(split(trim(hosts), '\n'),
              ElementsAre("10.208.64.5 client", "10.208.64.5 client.back", "10.208.68.6 db", "10.208.68.6 db.back",
                          "192.0.2.2 nas", "10.208.0.2 open.lab", "10.208.0.2 open.lab.svc",
                          "10.208.0.2 open.lab.svc.cluster.local", "10.208.0.1 web", "10.208.68.5 web-1",
                          "10.208.0.1 web.shop", "10.208.0.1 web.shop.svc", "10.208.0.1 web.shop.svc.cluster.local"));
}

TEST(Names, ResolvConfKeepsTheHostsSearchUnlessTheContainerHasItsOwn) {
  const auto text_for = [](std::string_view wishes) {
    const DockerBody body(json::object{{"HostConfig", yaml(wishes)}});
    return resolv_conf({0x0a000001}, body.options().dns, "nameserver 192.0.2.1\nsearch\tlan corp\n");
  };
  EXPECT_EQ(text_for("{}"), "nameserver 10.0.0.1\nsearch lan corp\noptions ndots:0\n");
  EXPECT_EQ(text_for("{DnsSearch: [.], DnsOptions: ['ndots:2']}"), "nameserver 10.0.0.1\noptions ndots:0 ndots:2\n");
  EXPECT_THAT(error_of(text_for(R"({DnsSearch: ["a\nnameserver 192.0.2.9"]})")), HasSubstr("is not one word"));
}

TEST(Rules, AChangeTouchesOnlyWhatItBearsOn) {
  wire::Directory directory = two_nodes();
  const NftTable before = table_of(directory);
  EXPECT_EQ(script_between(before, table_of(directory)), "");

  directory.take(directory_from("{members: {d: null, c: null}}"));
  const std::string script = script_between(before, table_of(directory));
  EXPECT_THAT(split(trim(script), '\n'),
              ElementsAre(testing::MatchesRegex(R"(delete element ip drover scope_\w+ \{ 10.208.68.6 \})")));
}

TEST(Rules, AChainGoesOnlyAfterWhatLeadsToIt) {
  wire::Directory directory = two_nodes();
  const NftTable before = table_of(directory);
  directory.take(directory_from("{services: {shop/web: null}}"));
  const std::string script = script_between(before, table_of(directory));
  EXPECT_THAT(split(trim(script), '\n'),
              ElementsAre(HasSubstr("delete element ip drover service_ports { 10.208.0.1 . tcp . 80 }"),
                          HasSubstr("flush chain"), HasSubstr("delete chain")));
}

TEST(Joining, TheClustersNetworkStandsInForThoseThatSpanAndLeavesTheOthers) {
  json::object body = yaml(
                          "{HostConfig: {NetworkMode: wide}, NetworkingConfig: {EndpointsConfig: {wide: {Aliases: "
                          "[a]}, own: {Aliases: [b]}}}}")
                          .as_object();
  add_endpoints({.interface = SandboxInterface{.network = "ours", .replaces = {"wide", "bridge"}}}, body);
  EXPECT_EQ(
      json::value(body),
      yaml("{HostConfig: {NetworkMode: ours}, NetworkingConfig: {EndpointsConfig: {ours: {}, own: {Aliases: [b]}}}}"));
}

}  // namespace
}  // namespace drover
