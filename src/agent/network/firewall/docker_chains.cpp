#include "agent/network/firewall/docker_chains.hpp"

#include <algorithm>

#include "agent/network/firewall/nft_table.hpp"
#include "agent/network/topology.hpp"
#include "io/child.hpp"
#include "io/files.hpp"

namespace drover {
namespace {

/// Where in a chain Drover's rules belong.
enum class Slot : std::uint8_t {
  /// Behind all that the admin has written, and ahead of the RETURN with which an engine before 28 ends the chain.
  before_return,
  after_docker_user,
  /// Ahead of the rules with which an engine from 28 on drops what is routed to a container.
  before_container_guards,
  /// First when they are new, and then wherever others' rules push them.
  anywhere,
};

struct Opening {
  std::string table;
  std::string chain;
  Slot slot;
  /// As `iptables -S` prints them.
  Strings matches;
};

std::vector<Opening> openings(bool has_engine) {
  const std::string from_wireguard = fmt::format("-i {}+", wireguard_prefix);
  Strings forwarded{fmt::format("-o {}", bridge_name),
                    fmt::format("-o {}", tunnel_name),
                    fmt::format("-i {}", tunnel_name),
                    fmt::format("-o {}+", wireguard_prefix),
                    from_wireguard,
                    fmt::format("-i {} -m conntrack --ctstate RELATED,ESTABLISHED", bridge_name)};
  const Opening to_resolvers{
      "filter", "INPUT", Slot::anywhere, {fmt::format("-i {} -m conntrack --ctstate DNAT", bridge_name)}};
  if (!has_engine) {
    forwarded.back() = fmt::format("-i {}", bridge_name);
    return {{"filter", "FORWARD", Slot::anywhere, forwarded}, to_resolvers};
  }
  return {{"filter", "DOCKER-USER", Slot::before_return, forwarded},
          // For packets that the admin's rules let pass with a RETURN. These alone would not do, since the engine puts
          // its own rules ahead of them whenever it starts.
          {"filter", "FORWARD", Slot::after_docker_user, forwarded},
          to_resolvers,
          // A bridge that an engine before 28 made is not nat-unprotected, and its options cannot be changed.
          {"raw", "PREROUTING", Slot::before_container_guards, {fmt::format("-i {}", tunnel_name), from_wireguard}}};
}

std::string marked_accept() { return fmt::format(" -m comment --comment {} -j ACCEPT", table_name); }

bool is_drovers_rule(const std::string& rule) { return rule.ends_with(marked_accept()); }

/// The chain's rules, each without `-A CHAIN `. Nothing if there is no such chain, as under Docker's nftables backend.
Task<std::optional<Strings>> rules_in(Opening opening) {
  const Result<std::string> listed =
      co_await run_program({"iptables", "--wait", "5", "-t", opening.table, "-S", opening.chain});
  if (!listed) co_return std::nullopt;
  const std::string prefix = fmt::format("-A {} ", opening.chain);
  Strings rules;
  for (const std::string_view line : split(*listed, '\n')) {
    if (line.starts_with(prefix)) rules.emplace_back(line.substr(prefix.size()));
  }
  co_return rules;
}

/// How many of the others' rules go ahead of Drover's. Nothing if the chain needs none of ours.
std::optional<std::ptrdiff_t> rules_ahead(Slot slot, Strings rules) {
  const auto first_of_ours = std::ranges::find_if(rules, is_drovers_rule);
  if (slot == Slot::anywhere) return first_of_ours == rules.end() ? 0 : first_of_ours - rules.begin();
  std::erase_if(rules, is_drovers_rule);
  if (slot == Slot::before_return) return std::ranges::find(rules, "-j RETURN") - rules.begin();
  if (slot == Slot::before_container_guards) {
    const std::string guard = fmt::format("! -i {} -j DROP", bridge_name);
    return std::ranges::find_if(rules, [&](const std::string& rule) { return rule.ends_with(guard); }) - rules.begin();
  }
  const auto jump = std::ranges::find(rules, "-j DOCKER-USER");
  return jump == rules.end() ? std::nullopt : std::optional(jump - rules.begin() + 1);
}

/// Puts `wanted` at `position` in place of the rules of ours that are `present`, in one step so that no packet is lost.
Task<Result<>> replace_rules(std::string folder, Opening opening, Strings present, Strings wanted,
                             std::ptrdiff_t position) {
  Strings after = present;
  std::erase_if(after, is_drovers_rule);
  after.insert(after.begin() + position, wanted.begin(), wanted.end());
  if (after == present) co_return {};
  std::string script = fmt::format("*{}\n", opening.table);
  for (const std::string& rule : present) {
    if (is_drovers_rule(rule)) script += fmt::format("-D {} {}\n", opening.chain, rule);
  }
  for (const std::string& rule : wanted) script += fmt::format("-I {} {} {}\n", opening.chain, ++position, rule);
  const std::string path = folder + "/rules.iptables";
  CO_TRY(update_file(path, script + "COMMIT\n", 0600));
  CO_TRY(co_await run_program({"iptables-restore", "--wait", "5", "--noflush", path}));
  co_return {};
}

Task<Result<>> keep_open(std::string folder, Opening opening) {
  const std::optional<Strings> present = co_await rules_in(opening);
  if (!present) co_return {};
  const std::optional<std::ptrdiff_t> position = rules_ahead(opening.slot, *present);
  Strings wanted;
  for (const std::string& match : position ? opening.matches : Strings()) wanted.push_back(match + marked_accept());
  co_return co_await replace_rules(folder, opening, *present, wanted, position.value_or(0));
}

}  // namespace

Task<Result<>> open_dockers_chains(std::string folder, bool has_engine) {
  for (const Opening& opening : openings(has_engine)) {
    // The engine may have taken a rule out between the listing and the change.
    if (!co_await keep_open(folder, opening)) CO_TRY(co_await keep_open(folder, opening));
  }
  co_return {};
}

Task<> close_dockers_chains(std::string folder) {
  for (Opening& opening : openings(true)) {
    opening.matches.clear();
    (void)co_await keep_open(folder, opening);
  }
}

}  // namespace drover
