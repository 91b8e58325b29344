#include "agent/runtime/hosts_file.hpp"

#include <algorithm>

#include "io/endpoint.hpp"

namespace drover {
namespace {

Result<std::string> hosts_line(const std::string& address, const Strings& names) {
  for (const std::string& name : names) {
    if (name.empty() || !std::ranges::all_of(name, [](unsigned char letter) { return letter > ' '; }))
      return fail(Code::invalid, "the host name {} is not one word", quote(name));
  }
  return fmt::format("{}\t{}\n", address, join(names, " "));
}

}  // namespace

Result<std::string> extra_host_lines(Peek host_config, Ipv4 gateway) {
  std::string lines;
  for (const Peek entry : host_config["ExtraHosts"].items()) {
    const std::string text = entry.text();
    const auto [name, given] = cut(text, ':').value_or(std::pair("", ""));
    const std::string address = given == host_gateway ? gateway.text() : std::string(given);
    if (!is_ip_address(address)) return fail(Code::invalid, "ExtraHosts: write {} as NAME:ADDRESS", quote(text));
    TRY_LET(line, hosts_line(address, {std::string(name)}));
    lines += line;
  }
  return lines;
}

Result<std::string> hosts_file_for(Peek config, Peek host_config, Ipv4 address, Ipv4 gateway) {
  TRY_LET(extra, extra_host_lines(host_config, gateway));
  std::string common =
      "127.0.0.1\tlocalhost\n::1\tlocalhost ip6-localhost ip6-loopback\nfe00::\tip6-localnet\n"
      "ff00::\tip6-mcastprefix\nff02::1\tip6-allnodes\nff02::2\tip6-allrouters\n" +
      extra;
  if (!address) return common;
  const std::string domain = config["Domainname"].text();
  const std::string whole = config["Hostname"].text() + (domain.empty() ? "" : "." + domain);
  Strings names{whole};
  if (const auto halves = cut(whole, '.')) names.emplace_back(halves->first);
  TRY_LET(own, hosts_line(address.text(), names));
  return common + own;
}

}  // namespace drover
