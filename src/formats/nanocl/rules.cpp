#include "formats/nanocl/parts.hpp"
#include "model/config.hpp"
#include "model/service.hpp"

namespace drover::nanocl {
namespace {

/// The ranges of the clients that could reach a proxy on that network. None stands for all.
Strings clients_on(const Given& network) {
  const std::string name = lowercase(network.text("all"));
  if (is_among(name, "all public 0.0.0.0")) return {};
  if (is_among(name, "local 127.0.0.1")) return {"127.0.0.0/8"};
  network.warn("the proxy listens on all addresses, and lets only private ones use this rule");
  return {"10.0.0.0/8", "127.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16"};
}

class ProxyReader {
 public:
  ProxyReader(Conversion& conversion, const Statefile& file, const Given& resource, Cargoes& cargoes)
      : conversion_(conversion), file_(file), resource_(resource), cargoes_(cargoes) {}

  void read(const Given& rule) {
    if (rule["Protocol"]) {
      read_stream(rule);
    } else {
      read_web(rule);
    }
  }

 private:
  /// The namespace and the name in a key, whose order has changed from one version of Nanocl to another.
  std::pair<std::string, std::string> cargo_in(std::string_view key) const {
    const auto [first, second] = cut(key, '.').value_or(std::pair(key, global_namespace));
    std::pair<std::string, std::string> older(second, first);
    std::pair<std::string, std::string> newer(first, second);
    const bool is_newer = !cargoes_.contains(older) && (cargoes_.contains(newer) || first == global_namespace ||
                                                        (first == file_.ns && second != global_namespace));
    return is_newer ? newer : older;
  }

  Document& service_beside(const std::pair<std::string, std::string>& cargo, std::string_view suffix,
                           const Given& origin) {
    const std::string ns = namespace_for(cargo.first);
    conversion_.need_namespace(ns, origin);
    Document& service = conversion_.emit(
        Service::info(), tidy_name(fmt::format("{}-to-{}{}", resource_["Name"].text(), cargo.second, suffix)), ns,
        origin);
    slot_at(service.body, "spec.selector.app") = tidy_name(cargo.second, 57);
    return service;
  }

  /// Nothing if it is no cargo.
  std::optional<std::pair<std::string, std::string>> target_of(const Given& target) {
    const std::string key = target["Key"].text(target["CargoKey"] ? target["CargoKey"].text() + ".c" : "");
    target.pass_over("Port CargoPort DisableLogging Url Uri Redirect UnixPath");
    if (target["Path"].text("/") != "/") target["Path"].drop("the path is passed on as it comes");
    if (key.ends_with(".v")) target["Key"].refuse("virtual machines are not supported");
    if (key.ends_with(".c")) return cargo_in(std::string_view(key).substr(0, key.size() - 2));
    if (!key.ends_with(".v")) target.drop("a route leads only to a cargo");
    return std::nullopt;
  }

  static std::int64_t port_of(const Given& target) {
    return (target["Port"] ? target["Port"] : target["CargoPort"]).integer().value_or(0);
  }

  Document* carrier_for(const Given& target) {
    const auto cargo = target_of(target);
    if (!cargo) return nullptr;
    if (Document* const* own = lookup(cargoes_, *cargo)) return *own;
    const auto [entry, fresh] = carriers_.try_emplace(*cargo);
    if (fresh) entry->second = &service_beside(*cargo, "", target);
    return entry->second;
  }

  static void add_route(Document& service, json::object route, const Given& target, const Strings& allowed) {
    route["port"] = port_of(target);
    if (!allowed.empty()) route["allow"] = string_list(allowed);
    service.origins[fmt::format("spec.routes[{}]", Peek(service.body)["spec"]["routes"].items().size())] =
        target.node();
    append_at(service.spec(), "routes", std::move(route));
  }

  void read_stream(const Given& rule) {
    const Given target = rule["Target"];
    const Strings allowed = clients_on(rule["Network"]);
    const std::int64_t port = rule["Port"].integer().value_or(0);
    rule["Ssl"].forbid("a TCP route passes bytes on, so they would go unencrypted");
    if (rule["Protocol"].choice("Tcp Udp") == "Tcp") {
      if (Document* service = carrier_for(target)) add_route(*service, {{"listen", port}}, target, allowed);
    } else if (const auto cargo = target_of(target)) {
      if (!allowed.empty()) rule["Network"].refuse("a published UDP port is open to all");
      append_at(service_beside(*cargo, fmt::format("-{}", port), target).spec(), "ports",
                json::object{{"port", port_of(target)}, {"protocol", "UDP"}, {"publish", port}});
    }
  }

  /// The name of the Secret that has the certificate.
  std::string certificate_for(const Given& ssl, const std::string& host, const std::string& ns) {
    if (!ssl.is_mapping()) return object_name(ssl.text());
    std::string name = "tls." + tidy_name(host);
    if (!certified_.insert(qualified(ns, name)).second) return name;
    Document& secret = conversion_.emit(Secret::info(), name, ns, ssl);
    for (const auto& [key, ours] : {std::pair("Certificate", "tls.crt"), std::pair("CertificateKey", "tls.key")}) {
      const std::string text = ssl[key].text();
      const std::string path = conversion_.environment.resolve(file_.folder, text);
      if (text.starts_with("-----")) {
        put_value(secret, ours, text);
      } else if (conversion_.environment.look_at(path).sort == FileInfo::Sort::file) {
        put_value(secret, ours, conversion_.read(path, ssl[key], 256U << 10U).value_or(""));
      } else {
        ssl[key].warn(fmt::format(
            "it is not on this machine, so the route answers 503 until you run: drover secret set {} {}", name, ours));
      }
    }
    return name;
  }

  void read_web(const Given& rule) {
    const Given ssl = rule["Ssl"];
    const std::string host = lowercase(rule["Domain"].text());
    const Strings on_network = clients_on(rule["Network"]);
    if (ssl.is_mapping()) {
      ssl["VerifyClient"].forbid(
          "the proxy cannot ask clients for certificates, and leaving that out would let anyone in");
      ssl.pass_over("Certificate CertificateKey CertificateClient");
      ssl.drop_each("Dhparam DhParam SslDhParam", "the proxy has its own");
    }
    if (rule["Port"].integer().value_or(80) != 80 && rule["Port"].integer() != 443)
      rule["Port"].drop("it is served on the proxy's own ports");
    rule["Includes"].drop("the proxy is HAProxy, and reads no files of nginx");
    rule["LimitReqZone"].drop("requests are not limited");
    for (const Given& location : rule["Locations"].items()) {
      location["LimitReq"].drop("requests are not limited");
      location.drop_each("Headers Version", "requests are passed on as they come");
      json::object route;
      if (!host.empty()) route["host"] = host;
      if (location["Path"].text("/") != "/") route["path"] = location["Path"].text();
      Strings allowed = location["AllowedIps"].texts();
      for (std::string& range : allowed) range += cut(range, '/') ? "" : "/32";
      Document* service = carrier_for(location["Target"]);
      if (service != nullptr && ssl)
        slot_at(route, "tls.secret") = certificate_for(ssl, host, Peek(service->body)["metadata"]["namespace"].text());
      if (service != nullptr)
        add_route(*service, std::move(route), location["Target"], allowed.empty() ? on_network : allowed);
    }
  }

  Conversion& conversion_;
  const Statefile& file_;
  const Given& resource_;
  const Cargoes& cargoes_;
  /// For cargoes that are in other files.
  Cargoes carriers_;
  std::set<std::string> certified_;
};

void read_names(Conversion& conversion, const Given& data) {
  if (data["Network"])
    data["Network"].warn("the names hold for all the cluster's containers, and stay when the Stack goes");
  for (const Given& entry : data["Entries"].items()) {
    const std::string name = lowercase(entry["Name"].text());
    const Given address = entry["IpAddress"];
    if (!Ipv4::parse(address.text())) {
      address.drop("only an IPv4 address can be given, so the name is not known");
      continue;
    }
    Document& network = conversion.amend(ClusterNetwork::info(), ClusterNetwork::only_name, "", entry);
    array_at(object_in(network.body, "spec.dns.hosts"), name).emplace_back(address.text());
  }
}

}  // namespace

void read_resource(Conversion& conversion, const Statefile& file, const Given& resource, Cargoes& cargoes) {
  // A resource's kind may end in a version.
  const std::string given = resource["Kind"].text();
  const std::string kind = given.substr(0, given.find("/v"));
  resource.pass_over("Name Data Version");
  resource["Metadata"].drop("nothing here reads it");
  if (kind == "ncproxy.io/rule") {
    resource["Data"].pass_over("Watch");
    ProxyReader reader(conversion, file, resource, cargoes);
    for (const Given& rule : resource["Data"]["Rules"].items()) reader.read(rule);
  } else if (kind == "ncdns.io/rule") {
    read_names(conversion, resource["Data"]);
  } else {
    resource.drop("only ncproxy.io/rule and ncdns.io/rule are read");
  }
}

}  // namespace drover::nanocl
