#include "api/rest/views/traefik.hpp"

#include "api/common/snapshots.hpp"
#include "api/common/status.hpp"
#include "cluster/network/routes.hpp"
#include "model/config.hpp"

namespace drover {
namespace {

/// Hosts and paths hold nothing that means anything here.
std::string rule_of(const Route& route) {
  std::string pattern;
  for (const char letter : route.host) pattern += letter == '.' ? "[.]" : letter == '*' ? ".+" : std::string(1, letter);
  const std::string host = route.host.empty()    ? ""
                           : route.is_wildcard() ? fmt::format("HostRegexp(`^{}$`) && ", pattern)
                                                 : fmt::format("Host(`{}`) && ", route.host);
  return route.prefix().empty() ? host + "PathPrefix(`/`)"
                                : fmt::format("{0}(Path(`{1}`) || PathPrefix(`{1}/`))", host, route.prefix());
}

/// The same order as in Drover's own proxy. Traefik's is by the length of the rule.
std::size_t priority_of(const Route& route) {
  constexpr std::size_t above_any_length = 2000;
  return ((route.is_wildcard() || route.host.empty() ? 0 : above_any_length) + route.host.size()) * above_any_length +
         route.path.size();
}

/// The middlewares that keep out the clients that the route does not allow.
json::array guards_for(const std::string& name, const Route& route, json::object& section) {
  for (const Subnet& range : route.allowed)
    array_at(object_at(object_at(object_at(section, "middlewares"), name), "ipAllowList"), "sourceRange")
        .emplace_back(range.text());
  return string_list(route.allowed.empty() ? Strings() : Strings{name});
}

void add_tcp_route(const std::string& name, const Route& route, const std::string& target, json::object& tcp) {
  json::object router{
      {"entryPoints", string_list({fmt::format("tcp{}", route.listen)})}, {"rule", "HostSNI(`*`)"}, {"service", name}};
  if (json::array guards = guards_for(name, route, tcp); !guards.empty()) router["middlewares"] = std::move(guards);
  object_at(tcp, "routers")[name] = std::move(router);
  json::object& balancer = object_at(object_at(object_at(tcp, "services"), name), "loadBalancer");
  array_at(balancer, "servers").emplace_back(json::object{{"address", target}});
  if (route.proxy_protocol) object_at(balancer, "proxyProtocol")["version"] = 1;
}

void add_web_route(const std::string& name, const Route& route, const std::string& target, json::object& http) {
  json::object router{{"rule", rule_of(route)}, {"priority", priority_of(route)}, {"service", name}};
  if (json::array guards = guards_for(name, route, http); !guards.empty()) router["middlewares"] = std::move(guards);
  if (route.strips_path && !route.prefix().empty()) {
    const std::string stripper = name + "_strip";
    append_at(object_at(object_at(http, "middlewares"), stripper), "stripPrefix.prefixes",
              json::string(route.prefix()));
    append_at(router, "middlewares", json::string(stripper));
  }
  json::object plain = router;
  plain["entryPoints"] = string_list({"web"});
  if (route.tls) {
    plain["middlewares"] = string_list({"to-https"});
    object_at(object_at(http, "middlewares"), "to-https")["redirectScheme"] =
        json::object{{"scheme", "https"}, {"permanent", true}};
    router["entryPoints"] = string_list({"websecure"});
    router["tls"] = route.has_auto_tls() ? json::object{{"certResolver", "acme"}} : json::object();
    object_at(http, "routers")[name + "_tls"] = std::move(router);
  }
  object_at(http, "routers")[name] = std::move(plain);
  json::object& balancer = object_at(object_at(object_at(http, "services"), name), "loadBalancer");
  array_at(balancer, "servers").emplace_back(json::object{{"url", "http://" + target}});
  // A connection that is kept would stay with one replica.
  balancer["serversTransport"] = "unpooled";
  object_at(object_at(http, "serversTransports"), "unpooled")["maxIdleConnsPerHost"] = -1;
}

Result<HttpResponse> traefik_reply(const Call& call) {
  const std::string& ns = call.caller.ns;
  TRY(authorize(call.caller, Verb::read, Service::info(), ns, ""));
  TRY(call.allow_only({}));
  const bool sees_keys = authorize(call.caller, Verb::read, Secret::info(), ns, "").has_value();
  json::object all;
  for (const ObjectPtr& object : call.cluster.state().list(Service::info(), ns)) {
    const Service& service = *object->as<Service>();
    for (std::size_t i = 0; const Route& route : service.spec.routes) {
      const std::string name = fmt::format("{}_{}_{}", service.meta.ns, service.meta.name, i++);
      const std::string target = fmt::format("{}:{}", service.status.address.text(), service.spec.port_of(route));
      if (route.is_tcp()) {
        add_tcp_route(name, route, target, object_at(all, "tcp"));
      } else {
        add_web_route(name, route, target, object_at(all, "http"));
      }
      if (!route.tls || route.has_auto_tls() || !sees_keys) continue;
      if (const Result<Credential> credential = credential_for(call.cluster.state(), service.meta.ns, route))
        array_at(object_at(all, "tls"), "certificates")
            .emplace_back(json::object{{"certFile", credential->certificate}, {"keyFile", credential->key}});
    }
  }
  return json_response(to_json(all));
}

}  // namespace

Task<Result<HttpResponse>> serve_traefik(const Call& call) {
  // A route with a certificate costs as much as this many other objects.
  constexpr std::size_t cost_of_a_service = 50;
  return report_on(call.cluster, call.caller, call.cluster.state().count(Service::info()) * cost_of_a_service,
                   [&] { return traefik_reply(call); });
}

}  // namespace drover
