#include "agent/probes/listening.hpp"

#include <fstream>
#include <set>

#include "agent/runtime/container_process.hpp"

namespace drover {
namespace {

constexpr std::int64_t first_ephemeral_port = 32768;
constexpr std::int64_t last_ephemeral_port = 60999;
constexpr std::size_t most_listening_ports = 32;

/// `address` is as /proc/net/tcp or tcp6 has it: in words of four bytes, each with its lowest byte first.
bool is_loopback_in_proc(std::string_view address) {
  constexpr std::string_view ipv6_loopback = "00000000000000000000000001000000";
  constexpr std::string_view ipv4_in_ipv6 = "0000000000000000FFFF0000";
  return address == ipv6_loopback ||
         (address.ends_with("7F") && (address.size() == 8 || address.starts_with(ipv4_in_ipv6)));
}

void add_listening_ports(const std::string& table, std::set<std::int64_t>& ports) {
  constexpr std::string_view listening = "0A";
  std::ifstream lines(table);
  std::string rest;
  std::getline(lines, rest);
  // The kernel lists listeners first, so a busy server's connections are never read.
  for (std::string row, local, remote, state; lines >> row >> local >> remote >> state && state == listening;
       std::getline(lines, rest)) {
    const auto [address, digits] = cut(local, ':').value_or(std::pair("", ""));
    const std::int64_t port = parse_integer(digits, 16).value_or(0);
    if (port > 0 && (port < first_ephemeral_port || port > last_ephemeral_port) && !is_loopback_in_proc(address))
      ports.insert(port);
  }
}

}  // namespace

std::optional<std::vector<std::int64_t>> listening_ports_of(const ContainerFacts& container) {
  const std::optional<std::string> process = proc_folder_of(container);
  if (!process) return std::nullopt;
  std::set<std::int64_t> ports;
  for (const char* table : {"/net/tcp", "/net/tcp6"}) add_listening_ports(*process + table, ports);
  std::vector<std::int64_t> sorted(ports.begin(), ports.end());
  sorted.resize(std::min(sorted.size(), most_listening_ports));
  return sorted;
}

}  // namespace drover
