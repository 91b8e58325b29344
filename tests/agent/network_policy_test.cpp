#include "agent/network/firewall/rules.hpp"
#include "dispatcher/directory/builder.hpp"
#include "dispatcher/reports.hpp"
#include "support/workbench.hpp"

namespace drover {
namespace {

Strings ranges_left(const IpBlock& block) {
  Strings texts;
  for (const AddressRange& range : block.ranges()) texts.push_back(range.first.text() + "-" + range.last.text());
  return texts;
}

json::object policy_document(std::string_view spec) {
  return yaml(fmt::format("{{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {{name: p}}, spec: {}}}",
                          spec))
      .as_object();
}

void make_route(Workbench& bench, const std::string& node) {
  bench.report_node(node, [](NodeStatus& status) { status.network.mode = NetworkMode::routed; });
}

/// The protocols over which this egress rule lets a replica ask the cluster's DNS.
std::vector<Protocol> dns_allowed_by(std::string_view rule) {
  NetworkPolicy policy;
  policy.spec = must(decode<NetworkPolicySpec>(to_json(yaml(fmt::format("{{egress: [{}]}}", rule))), "spec"));
  return policy_entry_for(policy).egress.value_or(std::vector<wire::PolicyRuleEntry>()).at(0).dns;
}

TEST(NetworkPolicies, AnIpBlockIsWhatItsExceptionsLeave) {
  EXPECT_THAT(ranges_left({"0.0.0.0/0", {"255.0.0.0/8", "10.1.0.0/16", "10.0.0.0/8", "0.0.0.0/8"}}),
              ElementsAre("1.0.0.0-9.255.255.255", "11.0.0.0-254.255.255.255"));
  EXPECT_THAT(ranges_left({"192.0.2.77/24"}), ElementsAre("192.0.2.0-192.0.2.255"));
  EXPECT_THAT(ranges_left({"192.0.2.0/24", {"192.0.2.0/25", "192.0.2.128/25"}}), IsEmpty());
  EXPECT_THAT(ranges_left({"::/0"}), IsEmpty());
}

TEST(NetworkPolicies, DnsIsAllowedByTheRulesThatMeanIt) {
  using enum Protocol;
  EXPECT_THAT(dns_allowed_by("{}"), ElementsAre(tcp, udp));
  EXPECT_THAT(dns_allowed_by("{ports: [{port: 53, protocol: UDP}]}"), ElementsAre(udp));
  EXPECT_THAT(dns_allowed_by("{to: [{namespaceSelector: {}}], ports: [{port: dns-tcp}]}"), ElementsAre(tcp));
  EXPECT_THAT(dns_allowed_by("{to: [{ipBlock: {cidr: 10.96.0.10/32}}], ports: [{port: 53}]}"), ElementsAre(tcp));
  EXPECT_THAT(dns_allowed_by("{to: [{ipBlock: {cidr: 192.0.2.53/32}}], ports: [{port: 53}]}"), IsEmpty());
  EXPECT_THAT(dns_allowed_by("{to: [{podSelector: {matchLabels: {k8s-app: kube-dns}}}]}"), IsEmpty());
  EXPECT_THAT(dns_allowed_by("{ports: [{port: 54, endPort: 65535}]}"), IsEmpty());
}

TEST(NetworkPolicies, AnOutdatedNodeRunsNothingUnderOneAndIsNotTrustedToCheckTraffic) {
  Workbench bench;
  bench.nodes(2);
  make_route(bench, "n1");
  make_route(bench, "n2");
  bench.apply("old", "placement: {nodes: [n1]}");
  bench.change(
      [&](Transaction& transaction) { record_outdated_agent(transaction, *bench.state().get<Node>("", "n1"), 2); });
  EXPECT_THAT(error_of(bench.try_apply({policy_document("{podSelector: {}}")})), HasSubstr("whose agent is too old"));

  must(bench.try_apply({policy_document("{podSelector: {matchLabels: {app: web}}}")}));
  bench.apply("web", "replicas: 2");
  EXPECT_EQ(bench.spread("web"), (NameMap<std::int64_t>{{"n2", 2}}));

  DirectoryBuilder keeper(bench.cluster());
  keeper.take_delta();
  const NftTable table = rules_for(Topology(keeper.all(), "n2"), {});
  EXPECT_THAT(table.sets.at("policy_ingress").elements, SizeIs(2));
  EXPECT_THAT(table.sets.at("old_gateways").elements, SizeIs(1));
}

TEST(NetworkPolicies, ANamespacesRulesAreBounded) {
  Workbench bench;
  Strings peers;
  for (int i = 0; i <= 100; ++i) peers.push_back(fmt::format("{{namespaceSelector: {{matchLabels: {{n: n{}}}}}}}", i));
  EXPECT_THAT(
      error_of(bench.try_apply({policy_document(fmt::format("{{ingress: [{{from: [{}]}}]}}", join(peers, ", ")))})),
      HasSubstr("the limit is 100"));
}

}  // namespace
}  // namespace drover
