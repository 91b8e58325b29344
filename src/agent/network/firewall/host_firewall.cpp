#include "agent/network/firewall/host_firewall.hpp"

#include "agent/network/firewall/nft_table.hpp"
#include "base/json.hpp"
#include "base/waiting.hpp"
#include "io/child.hpp"

namespace drover {
namespace {

/// Empty if the program is missing or fails.
Task<std::string> firewall_says(Strings words) {
  co_return (co_await with_timeout(10s, run_program(std::move(words), {{"LC_ALL", "C"}}))).value_or("");
}

/// `FAMILY TABLE CHAIN` for each chain of the admin's that filters what comes in over IPv4.
Task<Strings> admins_input_chains() {
  const json::value listed = parse_json(co_await firewall_says({"nft", "--json", "list", "chains"})).value_or(nullptr);
  Strings chains;
  for (const Peek item : Peek(listed)["nftables"].items()) {
    const Peek chain = item["chain"];
    const std::string family = chain["family"].text();
    const std::string table = chain["table"].text();
    const std::string name = chain["name"].text();
    // A rule that nft puts into one of iptables' chains can make that table unreadable to iptables.
    const bool is_iptables = family == "ip" && name == "INPUT";
    if (chain["hook"].text() == "input" && chain["type"].text() == "filter" && (family == "ip" || family == "inet") &&
        table != table_name && !is_iptables)
      chains.push_back(fmt::format("{} {} {}", family, table, name));
  }
  co_return chains;
}

}  // namespace

Task<std::string> command_to_open(std::int64_t udp_port) {
  if ((co_await firewall_says({"ufw", "status"})).find("Status: active") != std::string::npos)
    co_return fmt::format("ufw allow {}/udp", udp_port);
  if (trim(co_await firewall_says({"firewall-cmd", "--state"})) == "running")
    co_return fmt::format("firewall-cmd --add-port={0}/udp && firewall-cmd --permanent --add-port={0}/udp", udp_port);
  // A packet has to pass every one of them.
  Strings commands;
  for (const std::string& chain : co_await admins_input_chains())
    commands.push_back(fmt::format("nft insert rule {} udp dport {} accept", chain, udp_port));
  const std::string rules = co_await firewall_says({"iptables", "--wait", "5", "-S", "INPUT"});
  if (commands.empty() || rules.find("DROP") != std::string::npos || rules.find("REJECT") != std::string::npos)
    commands.push_back(fmt::format("iptables -I INPUT -p udp --dport {} -j ACCEPT", udp_port));
  co_return join(commands, " && ");
}

}  // namespace drover
