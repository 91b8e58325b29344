#include "agent/network/firewall/rules.hpp"
#include "agent/network/tunnels/reachability.hpp"
#include "agent/network/tunnels/wireguard_device.hpp"
#include "base/key_pair.hpp"
#include "support/workbench.hpp"

namespace drover {
namespace {

/// n1, n2 and so on, each with a key, in a cluster that has always been encrypted.
wire::Directory encrypted_nodes(std::uint32_t count) {
  wire::Directory directory{.complete = true};
  for (std::uint32_t number = 1; number <= count; ++number)
    directory.peers[fmt::format("n{}", number)].emplace({.address = {0xc0000200 + number},
                                                         .subnet = {{0x0ad00000 + (number << 10U)}, 22},
                                                         .public_key = fmt::format("key{}", number),
                                                         .is_encrypted = true});
  return directory;
}

Tunnel tunnel_to_n2(const wire::Directory& directory, std::set<std::string> proven_keys = {}) {
  return Topology(directory, "n1", {}, std::move(proven_keys)).tunnel_to(*directory.peers.at("n2"));
}

bool accepts_vxlan(const wire::Directory& directory) {
  return !rules_for(Topology(directory, "n1"), {}).sets.at("clear_peers").elements.empty();
}

Traffic traffic_of(const wire::Directory& directory, const std::string& node, const Contacts& contacts) {
  return judge_reachability(Topology(directory, node), contacts, Traffic::unknown).traffic;
}

constexpr Contact answering{.has_answered = true};
constexpr Contact long_silent{.silence = 30s};

TEST(WireGuardKeys, ThePublicKeyIsThatOfRfc7748) {
  EXPECT_EQ(curve25519_public_key("dwdtCnMYpX08FsFyUbJmRd9ML4frwJkqsXf7pR25LCo="),
            "hSDwCYkwp1R0i33ctD73Wg2/Og0mOBr066SpjqqbTmo=");
  EXPECT_TRUE(is_curve25519_key(make_curve25519_key()));
  EXPECT_FALSE(is_curve25519_key("remove"));
}

TEST(WireGuardPeers, AChangeAmongThousandsNamesOnlyThePeersThatDiffer) {
  WireGuardPeers before;
  for (std::uint32_t number = 0; number < 4000; ++number)
    before[fmt::format("key{}", number)] = {{{0x0a000000 + (number << 10U)}, 22}, "192.0.2.1:7445"};
  EXPECT_THAT(peer_changes({}, before), SizeIs(8));  // 4,000 peers of 8 words, and 4,000 words in a call
  EXPECT_THAT(peer_changes(before, before), SizeIs(0));

  WireGuardPeers after = before;
  after.erase("key7");
  after["new"] = {must(Subnet::parse("10.208.0.0/22"))};
  EXPECT_THAT(peer_changes(before, after),
              ElementsAre(ElementsAre("peer", "key7", "remove", "peer", "new", "allowed-ips", "10.208.0.0/22",
                                      "persistent-keepalive", "25")));
}

TEST(Changeover, TwoEncryptedNodesHaveWireGuardOrNothing) {
  wire::Directory directory = encrypted_nodes(2);
  EXPECT_EQ(tunnel_to_n2(directory), Tunnel::wireguard);
  directory.peers["n2"]->public_key.clear();
  EXPECT_EQ(tunnel_to_n2(directory), Tunnel::none);
  EXPECT_FALSE(accepts_vxlan(directory));

  directory.settings = ClusterNetworkSpec{.encryption = Encryption::none};
  EXPECT_EQ(tunnel_to_n2(directory), Tunnel::vxlan);
  EXPECT_TRUE(accepts_vxlan(directory));
}

TEST(Changeover, APairKeepsVxlanUntilAHandshakeHasWorked) {
  wire::Directory directory = encrypted_nodes(2);
  directory.peers["n1"]->is_encrypted = false;
  EXPECT_EQ(tunnel_to_n2(directory), Tunnel::vxlan);
  EXPECT_FALSE(has_changed_over(Topology(directory, "n1"), true));
  // n2 would refuse VXLAN from then on, and with its agent down it cannot learn n1's key.
  directory.peers["n2"]->health = wire::PeerHealth::down;
  EXPECT_FALSE(has_changed_over(Topology(directory, "n1"), true));

  EXPECT_EQ(tunnel_to_n2(directory, {"key2"}), Tunnel::wireguard);
  EXPECT_TRUE(has_changed_over(Topology(directory, "n1", {}, {"key2"}), true));
  // n2 may not have moved its route yet.
  EXPECT_TRUE(accepts_vxlan(directory));
}

TEST(Changeover, AnOutdatedPeerKeepsVxlan) {
  wire::Directory directory = encrypted_nodes(2);
  directory.peers["n1"]->health = wire::PeerHealth::blocked;
  directory.peers["n2"]->public_key.clear();
  directory.peers["n2"]->is_encrypted = false;
  EXPECT_EQ(tunnel_to_n2(directory), Tunnel::vxlan);
  EXPECT_TRUE(accepts_vxlan(directory));
}

TEST(Changeover, ADirectoryThatTheLastReleaseSavedProvesNothing) {
  wire::Directory saved = encrypted_nodes(2);
  for (auto& [name, peer] : saved.peers) *peer = {peer->address, peer->subnet};
  EXPECT_FALSE(has_changed_over(Topology(saved, "n1"), true));
}

const NodeNetwork& report_network(Workbench& bench, const std::string& node, Traffic traffic = Traffic::unknown) {
  bench.report_node(node,
                    [&](NodeStatus& status) { status.network = {.mode = NetworkMode::routed, .traffic = traffic}; });
  return bench.state().get<Node>("", node)->status.network;
}

TEST(Reachability, TheOldestNodeIsBlockedOnlyWhileTrafficFlowsAmongOthers) {
  Workbench bench;
  bench.nodes(2);
  bench.change([&](Transaction& transaction) {
    transaction.edit(*bench.state().get<Node>("", "n2"), [](Node& newcomer) { newcomer.meta.created += 1h; });
  });
  // The newcomer gets the first subnet, as it would if that had been freed.
  report_network(bench, "n2");
  EXPECT_EQ(report_network(bench, "n1", Traffic::blocked).traffic, Traffic::partial);
  EXPECT_EQ(report_network(bench, "n2", Traffic::blocked).traffic, Traffic::blocked);
  report_network(bench, "n2", Traffic::flowing);
  EXPECT_EQ(report_network(bench, "n1", Traffic::blocked).traffic, Traffic::blocked);
}

TEST(Reachability, ADeadOrBlockedPeerDoesNotMarkTheHealthyNodes) {
  wire::Directory directory = encrypted_nodes(3);
  const Contacts contacts{{"n2", answering}, {"n3", long_silent}};
  EXPECT_EQ(traffic_of(directory, "n1", contacts), Traffic::partial);
  for (const wire::PeerHealth health : {wire::PeerHealth::down, wire::PeerHealth::blocked}) {
    directory.peers["n3"]->health = health;
    EXPECT_EQ(traffic_of(directory, "n1", contacts), Traffic::flowing);
  }
  directory.peers["n2"]->health = directory.peers["n3"]->health = wire::PeerHealth::down;
  EXPECT_EQ(traffic_of(directory, "n1", {{"n2", long_silent}, {"n3", long_silent}}), Traffic::flowing);
}

TEST(Reachability, ANodeThatReachesNobodyIsBlockedButANewcomerCannotBlockTheFirst) {
  wire::Directory directory = encrypted_nodes(2);
  EXPECT_EQ(traffic_of(directory, "n2", {}), Traffic::unknown);
  const Reachability newcomer = judge_reachability(Topology(directory, "n2"), {{"n1", {.silence = 15s}}}, {});
  EXPECT_EQ(newcomer.traffic, Traffic::blocked);
  EXPECT_THAT(newcomer.ports, ElementsAre(7445));
  EXPECT_EQ(traffic_of(directory, "n1", {{"n2", {.silence = 15s}}}), Traffic::unknown);

  directory.peers["n2"]->health = wire::PeerHealth::blocked;
  EXPECT_EQ(traffic_of(directory, "n1", {{"n2", long_silent}}), Traffic::partial);
  // Among nodes that reach each other, the first is blocked like any other.
  EXPECT_EQ(traffic_of(encrypted_nodes(3), "n1", {{"n2", long_silent}, {"n3", long_silent}}), Traffic::blocked);
}

}  // namespace
}  // namespace drover
