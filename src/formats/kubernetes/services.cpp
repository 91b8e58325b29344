#include "base/encoding.hpp"
#include "formats/kubernetes/parts.hpp"
#include "model/service.hpp"

namespace drover::kubernetes {
namespace {

constexpr std::int64_t first_node_port = 30'000;
constexpr std::int64_t node_ports = 2'768;
constexpr std::string_view rewrite_annotation = "nginx.ingress.kubernetes.io/rewrite-target";

/// Chooses a node port deterministically, so that applying again changes nothing.
std::int64_t free_node_port(const Bundle& bundle, const Manifest& manifest, std::int64_t port) {
  const std::int64_t start =
      read_big_endian(hash_of(fmt::format("{}/{}:{}", bundle.namespace_of(manifest), manifest.name, port)));
  std::int64_t step = 0;
  while (step < node_ports && bundle.published.contains(first_node_port + (start + step) % node_ports)) ++step;
  return first_node_port + (start + step) % node_ports;
}

std::int64_t port_to_publish(Bundle& bundle, const Manifest& manifest, const Given& port,
                             const std::set<std::int64_t>& taken) {
  const std::int64_t number = port["port"].integer().value_or(0);
  const std::int64_t node_port = port["nodePort"].integer().value_or(0);
  if (manifest.spec()["type"].text() == "NodePort")
    return node_port > 0 ? node_port : free_node_port(bundle, manifest, number);
  const bool is_the_proxys =
      (number == 80 || number == 443) && std::ranges::count(bundle.manifests, "Ingress", &Manifest::kind) > 0;
  if (!is_the_proxys && !taken.contains(number)) {
    if (node_port > 0) port["nodePort"].drop(fmt::format("every node has the port {} itself", number));
    return number;
  }
  const std::int64_t other = node_port > 0 ? node_port : free_node_port(bundle, manifest, number);
  port["port"].warn(fmt::format("{} has that port of the nodes, so it is published on {}",
                                is_the_proxys ? "the proxy" : "another Service", other));
  return other;
}

bool is_for_inside_only(const Manifest& service) {
  return std::ranges::any_of(service.whole["metadata"]["annotations"].text_map(), [](const auto& annotation) {
    const std::string words = lowercase(annotation.first + "=" + annotation.second);
    return (words.find("load-balancer") != words.npos || words.find("loadbalancer") != words.npos) &&
           words.find("internal") != words.npos && !words.ends_with("=false");
  });
}

void read_service_ports(Bundle& bundle, const Manifest& manifest, json::object& spec) {
  const Given type = manifest.spec()["type"];
  const bool is_internal = type.text() == "LoadBalancer" && is_for_inside_only(manifest);
  if (is_internal) type.warn("it is for an internal network, so its ports are not published on the nodes");
  const std::set<std::int64_t> taken = bundle.published;
  for (const Given& port : manifest.spec()["ports"].items()) {
    json::object one;
    if (!port["name"].is_blank()) one["name"] = port["name"].text();
    one["port"] = port["port"].integer().value_or(0);
    const std::string target = port["targetPort"].text();
    if (!target.empty() && target != port["port"].text())
      one["targetPort"] =
          parse_integer(target) ? json::value(port["targetPort"].integer().value_or(0)) : json::value(target);
    if (port["protocol"].text("TCP") != "TCP") one["protocol"] = port["protocol"].text();
    if (is_among(type.text(), "NodePort LoadBalancer") && !is_internal)
      one["publish"] = *bundle.published.insert(port_to_publish(bundle, manifest, port, taken)).first;
    port.pass_over("appProtocol nodePort");
    append_at(spec, "ports", std::move(one));
  }
}

bool mentions(std::string_view text, std::string_view words) {
  return std::ranges::any_of(split(words, ' '), [text](std::string_view word) { return text.find(word) != text.npos; });
}

bool is_for_a_proxy(std::string_view annotation) {
  return mentions(split(annotation, '/').front(),
                  "ingress nginx haproxy konghq traefik contour apisix skipper zalando pomerium");
}

/// Whether an Ingress's annotation keeps some callers out.
bool guards(std::string_view name, std::string_view value) {
  return mentions(name,
                  "auth deny security jwt oidc waf middlewares plugins polic cidrs owasp blacklist whitelist allowlist "
                  "blocklist") ||
         (name == "scheme" && value == "internal") ||
         (mentions(name, "snippet") && mentions(value, "deny auth allow 401 403"));
}

/// Whether an Ingress's annotation changes where a request goes, or what it or its answer says.
bool changes_requests(std::string_view name, std::string_view value) {
  if (name == "backend-protocol") return lowercase(value) != "http";
  return value != "false" && !is_among(name, "ssl-redirect force-ssl-redirect redirect-to-https") &&
         mentions(name,
                  "rewrite strip redirect app-root passthrough affinity hash-by canary cors vhost snippet "
                  "server-alias default-backend");
}

class IngressReader {
 public:
  IngressReader(Bundle& bundle, const Manifest& ingress) : bundle_(bundle), ingress_(ingress) {}

  void read() {
    const Given spec = ingress_.spec();
    read_annotations();
    for (const Given& tls : spec["tls"].items()) {
      const Strings hosts = tls["hosts"].texts();
      for (const std::string& host : hosts.empty() ? Strings{"*"} : hosts) secrets_[host] = tls["secretName"].text();
    }
    // There is one proxy.
    spec.pass_over("ingressClassName");
    for (const Given& rule : spec["rules"].items()) {
      const Given host = rule["host"];
      for (const Given& path : rule["http"]["paths"].items()) add_route(host, path_of(path), path["backend"]);
    }
    for (const char* key : {"defaultBackend", "backend"}) {
      if (!spec[key]) continue;
      for (const Given& rule : spec["rules"].items()) add_route(rule["host"], {}, spec[key]);
      add_route(spec["host"], {}, spec[key]);
    }
  }

 private:
  struct Path {
    std::string prefix = "/";
    bool is_stripped = false;
  };

  void read_annotations() {
    for (const auto& [key, value] : ingress_.whole["metadata"]["annotations"].members()) {
      const std::string_view name = split(key, '/').back();
      if (is_among(key, "cert-manager.io/issuer cert-manager.io/cluster-issuer kubernetes.io/tls-acme")) {
        is_automatic_ = !value.is_blank();
      } else if (is_among(name, "whitelist-source-range allowlist-source-range allow-list")) {
        const std::string ranges = value.text();
        for (const std::string_view range : split(ranges, ','))
          allowed_.push_back(fmt::format("{}{}", trim(range), cut(range, '/') || cut(range, ':') ? "" : "/32"));
      } else if (is_for_a_proxy(key) && guards(name, value.text())) {
        value.forbid("the proxy cannot do that, and leaving it out would let in what it keeps out");
      } else if (key == rewrite_annotation) {
        continue;
      } else if (is_for_a_proxy(key) && changes_requests(name, value.text())) {
        value.refuse("the proxy cannot do that, and would pass requests on as they come");
      } else if (is_for_a_proxy(key) && key != "kubernetes.io/ingress.class") {
        value.warn("the proxy does not read it, and passes requests on as they come");
      }
    }
  }

  Path path_of(const Given& given) const {
    // The patterns that say no more than "and all below it", each with the rewrite that leaves just what is below.
    static const NameMap<std::string_view> endings{
        {"", ""},         {"*", ""},         {"/*", ""},           {".*", ""},     {"/.*", ""},     {"/(.*)", "/$1"},
        {"/(.+)", "/$1"}, {"/?(.*)", "/$1"}, {"(/|$)(.*)", "/$2"}, {"(.*)", "$1"}, {"(/.*)?", "$1"}};
    const std::string text = given["path"].text("/");
    if (given["pathType"].choice("Prefix Exact ImplementationSpecific") == "Exact")
      given["pathType"].refuse("the paths below it would match too; write Prefix if they may");
    std::string prefix = text.substr(0, text.find_first_of("*()[]?|$^\\"));
    if (prefix != text) prefix.erase(prefix.find_last_not_of("/.") + 1);
    const std::string_view* stripping = lookup(endings, text.substr(prefix.size()));
    if (stripping == nullptr) given["path"].refuse("a route takes no pattern; it matches a path and all below that");

    Path path{prefix.empty() ? "/" : prefix};
    const Given target = ingress_.whole["metadata"]["annotations"][rewrite_annotation];
    if (target.is_blank() || target.text() == text || stripping == nullptr) return path;
    if (target.text() != *stripping)
      target.refuse(fmt::format("the proxy can only take the start off a path, and {} asks for more", quote(text)));
    path.is_stripped = !prefix.empty();
    return path;
  }

  void add_tls(const Given& host, json::object& route) {
    const std::string name = host.text();
    const std::string* secret = nullptr;
    for (const std::string& key : {std::string("*"), "*" + name.substr(std::min(name.find('.'), name.size())), name}) {
      if (secrets_.contains(key)) secret = &secrets_[key];
    }
    if (secret == nullptr) return;
    if (name.empty()) return host.refuse("TLS needs a host");
    route["tls"] = (is_automatic_ || secret->empty()) && !name.starts_with('*')
                       ? json::value("auto")
                       : json::value(json::object{{"secret", *secret}});
  }

  /// The Service that is to have the route: the backend itself if it is in these files, else one like it.
  Document* carrier_for(const Given& name) {
    if (const Manifest* beside = bundle_.find("Service", name.text(), ingress_);
        beside != nullptr && beside->made != nullptr)
      return beside->made;
    if (Document** made = lookup(carriers_, name.text())) return *made;
    const Peek live =
        bundle_.conversion.environment.object(Service::info(), bundle_.namespace_of(ingress_), name.text());
    if (!live.exists()) {
      name.warn("there is no such Service yet, so its routes are left out; apply the Ingress with it, or after it");
      return nullptr;
    }
    Document& copy = bundle_.conversion.emit(
        Service::info(), tidy_name(fmt::format("{}-to-{}", ingress_.name, name.text())), ingress_.ns, name);
    copy.spec()["selector"] = live["spec"]["selector"].members();
    for (const Peek port : live["spec"]["ports"].items()) {
      json::object unpublished = port.members();
      unpublished.stable_erase("publish");
      append_at(copy.spec(), "ports", std::move(unpublished));
    }
    return carriers_[name.text()] = &copy;
  }

  void add_route(const Given& host, const Path& path, const Given& backend) {
    const std::string& prefix = path.prefix;
    backend["resource"].forbid("a route leads to a Service");
    const Given name = backend["serviceName"] ? backend["serviceName"] : backend["service"]["name"];
    const Given ports = backend["service"]["port"];
    const Given port = backend["servicePort"]     ? backend["servicePort"]
                       : ports["name"].is_blank() ? ports["number"]
                                                  : ports["name"];
    Document* carrier = name ? carrier_for(name) : nullptr;
    const std::string place = host.text() + prefix.substr(0, prefix.find_last_not_of('/') + 1);
    json::object route;
    if (!host.is_blank()) route["host"] = host.text();
    if (prefix != "/") route["path"] = prefix;
    if (path.is_stripped) route["stripPath"] = true;
    add_tls(host, route);
    if (carrier == nullptr) return;
    if (const auto [first, is_first] = places_.emplace(place, carrier); !is_first) {
      if (first->second != carrier && backend.node() != ingress_.spec()["defaultBackend"].node() &&
          backend.node() != ingress_.spec()["backend"].node())
        name.warn(fmt::format("it gets no route, since {} has that host and path", first->second->name()));
      return;
    }
    std::optional<std::int64_t> number = parse_integer(port.text());
    for (const Peek known : Peek(carrier->body)["spec"]["ports"].items()) {
      if (known["name"].text() == port.text()) number = known["port"].integer();
    }
    if (!number) return port.refuse("the Service has no such port");
    route["port"] = *number;
    if (!allowed_.empty()) route["allow"] = string_list(allowed_);
    carrier->origins[fmt::format("spec.routes[{}]", Peek(carrier->body)["spec"]["routes"].items().size())] =
        backend.node();
    append_at(carrier->spec(), "routes", std::move(route));
  }

  Bundle& bundle_;
  const Manifest& ingress_;
  /// By host, or `*` for all.
  NameMap<std::string> secrets_;
  NameMap<Document*> carriers_;
  NameMap<const Document*> places_;
  Strings allowed_;
  bool is_automatic_ = false;
};

}  // namespace

void read_service(Bundle& bundle, Manifest& manifest) {
  const Given given = manifest.spec();
  if (given["type"].choice("ClusterIP NodePort LoadBalancer ExternalName") == "ExternalName" ||
      given["selector"].is_blank()) {
    manifest.whole.refuse(
        "a Service here selects replicas, so its name would not resolve; give the name in the ClusterNetwork's "
        "dns.hosts, and leave this out");
    return void(given.members());
  }
  json::object& spec = bundle.emit(manifest, Service::info()).spec();
  spec["selector"] = string_map(given["selector"].text_map());
  read_service_ports(bundle, manifest, spec);
  const bool is_headless = given["clusterIP"].text() == "None";
  const bool has_unready =
      given["publishNotReadyAddresses"].is_true() ||
      manifest.whole["metadata"]["annotations"].text_map()["service.alpha.kubernetes.io/tolerate-unready-endpoints"] ==
          "true";
  if (is_headless) spec["resolvesTo"] = has_unready ? "allReplicas" : "readyReplicas";
  // Files that name namespaces may count on reaching across them.
  if (std::ranges::any_of(bundle.manifests,
                          [](const Manifest& other) { return !other.ns.empty() && other.ns != default_namespace; }))
    spec["exported"] = true;

  if (!is_headless)
    given.drop_each("clusterIP clusterIPs loadBalancerIP externalIPs",
                    "it has an address of the cluster's range, and published ports are on all of the nodes'");
  if (!is_headless && has_unready) {
    spec["fallBackToUnready"] = true;
    given["publishNotReadyAddresses"].warn("its address leads to replicas that are not ready only while none is");
  }
  if (given["sessionAffinity"].text() == "ClientIP")
    given["sessionAffinity"].refuse("each connection goes to the next replica, so a client would lose its session");
  if (given["externalTrafficPolicy"].text() == "Local")
    given["externalTrafficPolicy"].drop("a connection may go to a replica on any node");
  if (given["internalTrafficPolicy"].text() == "Local")
    given["internalTrafficPolicy"].refuse("a connection may go to a replica on any node; use a hostPort");
  if (std::ranges::count(given["ipFamilies"].texts(), "IPv6") > 0) given["ipFamilies"].drop("it has an IPv4 address");
  Given::Members ranges = manifest.whole["metadata"]["annotations"].members();
  ranges.emplace_back("source-ranges", given["loadBalancerSourceRanges"]);
  for (const auto& [key, value] : ranges) {
    if (key.ends_with("source-ranges"))
      value.forbid("a published port is open to all; use a route with allow, or the nodes' firewall");
  }
  given["selector"]["statefulset.kubernetes.io/pod-name"].forbid(
      "no replica has that label, so it would lead nowhere; dial REPLICA.SERVICE of the headless Service");
  given.drop_each("trafficDistribution loadBalancerClass healthCheckNodePort",
                  "every node takes all the replicas in turn");
  given.pass_over(
      "clusterIPs loadBalancerIP externalIPs sessionAffinityConfig ipFamilyPolicy allocateLoadBalancerNodePorts");
}

void read_ingress(Bundle& bundle, Manifest& manifest) { IngressReader(bundle, manifest).read(); }

}  // namespace drover::kubernetes
