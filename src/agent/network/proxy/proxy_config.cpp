#include "agent/network/proxy/proxy_config.hpp"

namespace drover {
namespace {

struct Way {
  const wire::ServiceEntry* service;
  const Route* route;

  /// Each request takes a new connection there, so that nftables alone knows the replicas, and no reload is due when
  /// they change.
  std::string servers(const ProxyHost& host) const {
    const std::string target = fmt::format("{}:{}{}", service->address.text(), service->spec.port_of(*route),
                                           route->proxy_protocol && route->is_tcp() ? " send-proxy" : "");
    if (!service->waits) return fmt::format("  server service {}\n", target);
    // With no replica the connection is refused at once. Either way the tries last for some five minutes.
    if (host.waiting_socket.empty()) return fmt::format("  retries 300\n  server service {}\n", target);
    return fmt::format(
        "  retries 400\n  balance first\n  option redispatch 1\n  server service {0}\n  server waiting {0} socks4 "
        "127.0.0.1:{1}\n",
        target, waiting_port);
  }

  /// `refusal` is the start of a rule.
  std::string guard(std::string_view refusal) const {
    std::string rules;
    for (const Subnet& range : route->allowed) rules += fmt::format("  acl allowed src {}\n", range.text());
    return rules.empty() ? rules : fmt::format("{}  {} unless allowed\n", rules, refusal);
  }

  /// The section's name, which tells `read_proxy_counts` whose counts it has.
  std::string section(std::string_view kind, std::int64_t number) const {
    return fmt::format("{}{}:{}:{}", kind, number, service->ns, service->name);
  }
};

/// The most particular first.
std::vector<Way> ways_in(const wire::Directory& directory) {
  std::vector<Way> ways;
  for (const auto& [key, service] : directory.services) {
    for (const Route& route : service->spec.routes) ways.push_back({&*service, &route});
  }
  std::ranges::stable_sort(ways, std::greater(), [](const Way& way) {
    const Route& route = *way.route;
    return std::tuple(!route.host.empty() && !route.is_wildcard(), route.host.size(), std::string_view(route.host),
                      route.prefix().size());
  });
  return ways;
}

ProxySettings settings_in(const wire::Directory& directory) {
  return directory.settings.value_or(ClusterNetworkSpec()).proxy;
}

std::string host_condition(const Route& route) {
  if (route.host.empty()) return "TRUE";
  return route.is_wildcard() ? fmt::format("{{ var(txn.host) -m end {} }}", route.host.substr(1))
                             : fmt::format("{{ var(txn.host) -m str {} }}", route.host);
}

std::string backend_for(const Way& way, const std::string& name, const ProxySettings& settings, const ProxyHost& host) {
  std::string text = fmt::format("\nbackend {}\n{}", name, way.guard("http-request deny"));
  if (way.route->tls && !host.certified_hosts.contains(way.route->host)) {
    text +=
        "  http-request return status 503 content-type text/plain string \"This host has no certificate yet.\\n\"\n";
  } else if (way.route->tls) {
    text += fmt::format(
        "  http-request redirect code 308 location https://%[var(txn.host)]{}%[pathq] unless {{ ssl_fc }}\n",
        settings.https_port == 443 ? "" : fmt::format(":{}", settings.https_port));
  }
  if (way.route->strips_path)
    text += fmt::format("  http-request replace-path ^.{{{}}}/?(.*) /\\1\n", way.route->prefix().size());
  return text + way.servers(host);
}

std::string web_sections(const std::vector<Way>& ways, const ProxySettings& settings, const ProxyHost& host) {
  std::string front;
  if (!host.taken_ports.contains(settings.http_port)) front += fmt::format("  bind :{}\n", settings.http_port);
  if (!host.certificate_list.empty() && !host.taken_ports.contains(settings.https_port))
    front += fmt::format("  bind :{} ssl crt-list {} strict-sni alpn h2,http/1.1\n", settings.https_port,
                         host.certificate_list);
  if (front.empty() || ways.empty()) return "";
  front += R"(  option idle-close-on-response
  http-request set-var(txn.host) req.hdr(host),field(1,:),lower
  http-request set-var(txn.path) path,concat(/)
  http-request del-header Forwarded
  http-request set-header X-Forwarded-For %[src]
  http-request set-header X-Real-IP %[src]
  http-request set-header X-Forwarded-Host %[req.hdr(host)]
  http-request set-header X-Forwarded-Proto %[ssl_fc,iif(https,http)]
  acl challenge path_reg ^/[.]well-known/acme-challenge/[-_A-Za-z0-9]+$
)";
  std::string choices;
  std::string backends;
  for (std::size_t i = 0; i < ways.size(); ++i) {
    const Route& route = *ways[i].route;
    if (route.has_auto_tls() && !host.thumbprint.empty())
      front += fmt::format(
          "  http-request return status 200 content-type text/plain lf-string %[path,field(-1,/)].{} if challenge {}\n",
          host.thumbprint, host_condition(route));
    const std::string name = ways[i].section("route", static_cast<std::int64_t>(i));
    choices += fmt::format("  use_backend {} if {} {{ var(txn.path) -m beg {}/ }}\n", name, host_condition(route),
                           route.prefix());
    // A host is its namespace's, so its other paths must not fall through to another's route.
    if (i + 1 < ways.size() && ways[i + 1].route->host != route.host)
      choices += fmt::format("  use_backend nowhere if {}\n", host_condition(route));
    backends += backend_for(ways[i], name, settings, host);
  }
  return fmt::format(
      "\nfrontend web\n{}{}  default_backend nowhere\n\nbackend nowhere\n  http-request return status 404 content-type "
      "text/plain string \"No route matches.\\n\"\n{}",
      front, choices, backends);
}

}  // namespace

std::set<std::int64_t> proxy_ports(const wire::Directory& directory) {
  const ProxySettings settings = settings_in(directory);
  std::set<std::int64_t> ports;
  for (const Way& way : ways_in(directory)) {
    ports.insert(way.route->is_tcp() ? way.route->listen : settings.http_port);
    if (way.route->tls) ports.insert(settings.https_port);
  }
  return ports;
}

ProxyCounts read_proxy_counts(std::string_view table) {
  // HAProxy keeps the order of its columns from one version to the next.
  constexpr std::size_t open_column = 4;
  constexpr std::size_t total_column = 7;
  ProxyCounts counts;
  for (const std::string_view line : split(table, '\n')) {
    const std::vector<std::string_view> cells = split(line, ',');
    const std::vector<std::string_view> name = split(cells.front(), ':');
    if (cells.size() <= total_column || name.size() != 3) continue;
    RouteCounts& own = counts[qualified(name[1], name[2])];
    own.open += parse_integer(cells[open_column]).value_or(0);
    own.total += parse_integer(cells[total_column]).value_or(0);
  }
  return counts;
}

std::string haproxy_config(const wire::Directory& directory, const ProxyHost& host) {
  std::vector<Way> ways = ways_in(directory);
  std::string sections;
  for (const Way& way : ways) {
    if (!way.route->is_tcp() || host.taken_ports.contains(way.route->listen)) continue;
    sections += fmt::format("\nlisten {2}\n  mode tcp\n  bind :{0}\n  timeout client 1h\n  timeout server 1h\n{1}",
                            way.route->listen, way.guard("tcp-request connection reject") + way.servers(host),
                            way.section("tcp", way.route->listen));
  }
  const bool has_waiting = std::ranges::any_of(ways, [](const Way& way) { return way.service->waits; });
  std::erase_if(ways, [](const Way& way) { return way.route->is_tcp(); });
  sections += web_sections(ways, settings_in(directory), host);
  if (sections.empty()) return "";
  // While the agent is away, the retries of this section keep a request from using up its own at once.
  if (has_waiting && !host.waiting_socket.empty())
    sections += fmt::format("\nlisten waiting\n  mode tcp\n  bind 127.0.0.1:{}\n  retries 3\n  server agent unix@{}\n",
                            waiting_port, host.waiting_socket);
  return fmt::format(R"(global
  uid {2}
  gid {2}
  maxconn 20000
  no strict-limits
  hard-stop-after 24h
  stats socket {0} mode 600 level admin expose-fd listeners
  ssl-default-bind-options ssl-min-ver TLSv1.2

defaults
  mode http
  option http-server-close
  retries 2
  timeout connect 2s
  timeout http-request 30s
  timeout http-keep-alive 1m
  timeout client 5m
  timeout server 5m
  timeout tunnel 1h
{1})",
                     host.control_socket, sections, proxy_user);
}

}  // namespace drover
