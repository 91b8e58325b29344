#include "io/interfaces.hpp"

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <algorithm>
#include <bit>

#include "io/files.hpp"

namespace drover {
namespace {

sockaddr_in socket_address(Ipv4 address, std::int64_t port) {
  return {AF_INET, htons(static_cast<std::uint16_t>(port)), {htonl(address.bits)}};
}

bool is_loopback(Ipv4 address) { return address.bits >> 24U == 127; }

std::string network_namespace_of_process(std::string_view process) {
  struct stat facts{};
  return ::stat(fmt::format("/proc/{}/ns/net", process).c_str(), &facts) == 0 ? std::to_string(facts.st_ino) : "";
}

}  // namespace

std::vector<Interface> interfaces() {
  std::vector<Interface> found;
  ifaddrs* all = nullptr;
  if (::getifaddrs(&all) != 0) return found;
  const FileDescriptor any(::socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  for (const ifaddrs* entry = all; entry != nullptr; entry = entry->ifa_next) {
    if (entry->ifa_addr == nullptr || entry->ifa_addr->sa_family != AF_INET) continue;
    ifreq request{};
    std::string_view(entry->ifa_name).copy(static_cast<char*>(request.ifr_name), IFNAMSIZ - 1);
    ::ioctl(any.get(), SIOCGIFMTU, &request);
    found.push_back({entry->ifa_name,
                     {ntohl(reinterpret_cast<const sockaddr_in*>(entry->ifa_addr)->sin_addr.s_addr)},
                     request.ifr_mtu});
  }
  ::freeifaddrs(all);
  return found;
}

std::uint32_t interface_number(const std::string& name) { return ::if_nametoindex(name.c_str()); }

std::vector<HostRoute> host_routes() {
  const std::string table = read_file("/proc/self/net/route", 64U << 20U).value_or("");
  std::vector<HostRoute> routes;
  for (const std::string_view line : split(table, '\n')) {
    const std::vector<std::string_view> columns = split(line, '\t');
    const std::optional<std::int64_t> first = columns.size() > 7 ? parse_integer(columns[1], 16) : std::nullopt;
    if (!first) continue;
    const auto mask = static_cast<std::uint32_t>(parse_integer(columns[7], 16).value_or(0));
    routes.push_back({{{ntohl(static_cast<std::uint32_t>(*first))}, std::popcount(mask)}, std::string(columns[0])});
  }
  return routes;
}

Task<Ipv4> address_toward(Endpoint server) {
  for (const std::string& text : (co_await resolve(server.host)).value_or(Strings())) {
    const Result<Ipv4> far = Ipv4::parse(text);
    if (!far || is_loopback(*far)) continue;
    const FileDescriptor socket(::socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0));
    sockaddr_in address = socket_address(*far, server.port);
    socklen_t size = sizeof(address);
    auto* any = reinterpret_cast<sockaddr*>(&address);
    if (::connect(socket.get(), any, size) == 0 && ::getsockname(socket.get(), any, &size) == 0)
      co_return Ipv4{ntohl(address.sin_addr.s_addr)};
  }
  co_return Ipv4();
}

Ipv4 likeliest_address() {
  const std::vector<HostRoute> routes = host_routes();
  const auto way_out = std::ranges::find(routes, Subnet(), &HostRoute::destination);
  Ipv4 best;
  for (const auto& [name, address, mtu] : interfaces()) {
    if (way_out != routes.end() && name == way_out->interface) return address;
    const bool is_for_containers = name.starts_with("docker") || name.starts_with("drover") || name.starts_with("br-");
    if (!best && !is_for_containers && !is_loopback(address)) best = address;
  }
  return best;
}

bool is_port_free(std::string_view protocol, std::int64_t port, Sharing sharing) {
  if (protocol != "tcp" && protocol != "udp") return true;
  const FileDescriptor socket(::socket(AF_INET, (protocol == "tcp" ? SOCK_STREAM : SOCK_DGRAM) | SOCK_CLOEXEC, 0));
  const int on = 1;
  // Connections that are closing do not count.
  if (protocol == "tcp") ::setsockopt(socket.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on));
  if (sharing == Sharing::with_our_own) ::setsockopt(socket.get(), SOL_SOCKET, SO_REUSEPORT, &on, sizeof(on));
  const sockaddr_in address = socket_address({}, port);
  return ::bind(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof(address)) == 0;
}

bool has_tcp_listener(std::int64_t port) {
  // A listener has no remote address, and the state 0A.
  const auto lists = [port](const char* table, std::size_t digits) {
    const std::string sign = fmt::format(":{:04X} {}:0000 0A ", port, std::string(digits, '0'));
    return read_file(table, 256U << 20U).value_or("").find(sign) != std::string::npos;
  };
  return lists("/proc/self/net/tcp", 8) || lists("/proc/self/net/tcp6", 32);
}

std::string network_namespace_id() { return network_namespace_of_process("self"); }

std::string neighbour_behind(const std::string& socket_path) {
  const FileDescriptor socket(::socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  sockaddr_un address{AF_UNIX};
  socket_path.copy(static_cast<char*>(address.sun_path), sizeof(address.sun_path) - 1);
  ucred peer{};
  socklen_t size = sizeof(peer);
  const bool is_neighbour =
      ::connect(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof(address)) == 0 &&
      ::getsockopt(socket.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
      network_namespace_of_process(std::to_string(peer.pid)) == network_namespace_id();
  return is_neighbour ? std::string(trim(read_file(fmt::format("/proc/{}/comm", peer.pid), 64).value_or(""))) : "";
}

}  // namespace drover
