#include "formats/catalog/nds.hpp"

#include "formats/catalog/placeholders.hpp"
#include "formats/conversion.hpp"

namespace drover::catalog {
namespace {

const NameMap<std::string>& standard_variables() {
  static const NameMap<std::string> all{{"NAMESPACE", "${{ stack.namespace }}"},
                                        {"NDSLABS_STACK", "${{ stack.name }}"},
                                        {"NDSLABS_DOMAIN", "${{ stack.domain }}"},
                                        {"NDSLABS_EMAIL", "${{ stack.email }}"},
                                        {"NDSLABS_HOME", "/home/${{ stack.namespace }}"}};
  return all;
}

std::string placeholder(std::string_view reference) { return fmt::format("${{{{ {} }}}}", reference); }

/// A variable's name may hold a dot, which would be read as a dependency's option.
std::string option_for(std::string_view variable) {
  std::string name(variable);
  std::ranges::replace(name, '.', '_');
  return name;
}

class NdsReader {
 public:
  explicit NdsReader(Given spec)
      : spec_(std::move(spec)), key_(tidy_name(spec_["key"].text())), variables_(standard_variables()) {
    variables_["NDSLABS_HOSTNAME"] = host_for("");
  }

  json::object read(const FileSet& files) {
    read_facts(files);
    read_dependencies();
    for (const auto& [name, value] : variables_) object_at(made_, "env")[name] = value;
    for (const Given& setting : spec_["config"].items()) read_setting(setting);
    for (const char* key : {"command", "args"}) {
      for (const Given& word : spec_[key].items()) append_at(made_, key, json::string(translated(word)));
    }
    read_ports();
    read_volumes();
    read_probe(spec_["readinessProbe"]);
    read_limits(spec_["resourceLimits"]);
    if (spec_["securityContext"].guarded()["privileged"].is_true())
      slot_at(made_, "container.docker.HostConfig.Privileged") = true;
    if (spec_["collocate"].is_true()) made_["collocate"] = true;
    // These are for NDS Labs' own pages and store.
    spec_.pass_over(
        "id catalog createdTime updateTime display maintainer repositories developerEnvironment requiresVolume");
    return std::move(made_);
  }

 private:
  std::string host_for(std::string_view ending) const {
    return fmt::format("{}-{}{}.{}", placeholder("stack.name"), key_, ending, placeholder("stack.domain"));
  }

  void read_facts(const FileSet& files) {
    const Given image = spec_["image"];
    const Strings tags = image["tags"].texts();
    const std::string name = image["name"].text();
    const std::string registry = image["registry"].text();
    if (name.empty()) image.refuse("it needs a name");
    if (spec_["key"].is_blank()) spec_["key"].refuse("it must not be empty");
    const bool names_host = registry.find_first_of(".:") != std::string::npos;
    if (!names_host) image["registry"].drop("it is no host's name");
    const std::string tag = tags.empty() ? "latest" : tags.front();
    made_ = string_map({{"name", key_},
                        {"version", tag},
                        {"title", spec_["label"].text()},
                        {"description", spec_["description"].text()},
                        {"logo", spec_["logo"].text()},
                        {"homepage", spec_["info"].text()},
                        {"image", fmt::format("{}{}:{}", names_host ? registry + "/" : "", name,
                                              tags.size() > 1 ? placeholder("tag") : tag)}});
    if (tags.size() > 1)
      slot_at(made_, "options.tag") =
          json::object{{"description", "The image's version"}, {"default", tag}, {"choices", string_list(tags)}};
    const std::string* vocabulary = lookup(files, nds_vocabulary);
    const json::value terms = parse_json(vocabulary == nullptr ? "" : *vocabulary).value_or(json::value());
    for (const std::string& id : spec_["tags"].texts()) {
      for (const Peek term : Peek(terms)["terms"].items()) {
        if (term["id"].text() == id) append_at(made_, "tags", json::string(term["name"].text()));
      }
    }
  }

  void read_dependencies() {
    for (const Given& dependency : spec_["depends"].items()) {
      const std::string key = tidy_name(dependency["key"].text());
      object_at(object_at(made_, "dependencies"), key)["optional"] = !dependency["required"].is_true();
      dependency.drop_each("shareConfig useFrom", "name each value with useFrom in config");
      dependencies_.push_back(key);
    }
  }

  std::optional<std::string> meaning_of(const std::string& variable) const {
    if (const std::string* known = lookup(variables_, variable)) return *known;
    for (const std::string& key : dependencies_) {
      if (!variable.starts_with(variable_name(key) + "_PORT_")) continue;
      if (variable.ends_with("_TCP_ADDR")) return placeholder(key + ".host");
      if (variable.ends_with("_TCP_PORT")) return placeholder(key + ".port");
    }
    return std::nullopt;
  }

  /// With each `$(VAR)`, and each service's key as the host of a URL, as a placeholder.
  std::string translated(const Given& given) const {
    std::string text = without_placeholders(given.text());
    for (std::size_t at = text.find("$("); at != text.npos; at = text.find("$(", at + 1)) {
      const std::size_t end = text.find(')', at);
      const std::optional<std::string> meaning =
          end == text.npos ? std::nullopt : meaning_of(text.substr(at + 2, end - at - 2));
      if (meaning) text.replace(at, end + 1 - at, *meaning);
    }
    for (const std::string& key : dependencies_) {
      for (const std::string& start : {"//" + key, "@" + key}) {
        const std::size_t at = text.find(start);
        const std::size_t end = at + start.size();
        if (at != text.npos && (end == text.size() || text[end] == ':' || text[end] == '/'))
          text.replace(end - key.size(), key.size(), placeholder(key + ".host"));
      }
    }
    return text;
  }

  /// The service and the option in `svc.VAR`.
  std::optional<std::pair<std::string, std::string>> other_setting(const Given& given) const {
    const std::string text = given.text();
    const auto halves = cut(text, '.');
    if (halves && std::ranges::count(dependencies_, tidy_name(halves->first)) > 0)
      return std::pair(tidy_name(halves->first), option_for(halves->second));
    given.forbid("write SERVICE.VARIABLE, of a service in depends");
    return std::nullopt;
  }

  void read_setting(const Given& setting) {
    const std::string variable = setting["name"].text();
    const std::string name = option_for(variable);
    json::object option{{"description", setting["label"].text()}, {"fixed", !setting["canOverride"].is_true()}};
    if (setting["isPassword"].is_true()) option["type"] = "password";
    const std::string value = translated(setting["value"]);
    if (!value.empty() || !option.contains("type")) option["default"] = value;
    if (const auto source = other_setting(setting["useFrom"]))
      option["default"] = placeholder(fmt::format("{}.{}", source->first, source->second));
    if (const auto target = other_setting(setting["setTo"]))
      object_at(object_at(object_at(made_, "dependencies"), target->first), "set")[target->second] = placeholder(name);
    object_at(made_, "options")[name] = std::move(option);
    object_at(made_, "env")[variable] = variables_[variable] = placeholder(name);
  }

  void add_route(const Given& port) {
    const std::int64_t number = port["port"].integer().value_or(0);
    const std::string host = host_for(made_.contains("service") ? fmt::format("-{}", number) : "");
    json::object route{{"host", host}, {"port", number}};
    if (spec_["authRequired"].is_true()) {
      spec_["authRequired"].warn(
          "the proxy asks nobody to sign in, so the route lets in only the addresses of the option allow");
      slot_at(made_, "options.allow") =
          string_map({{"description", "The addresses that may use it, with no sign-in"}, {"default", "127.0.0.0/8"}});
      route["allow"] = string_list({placeholder("allow")});
    }
    append_at(made_, "service.routes", std::move(route));
    if (const std::string path = port["contextPath"].text("/"); path.size() > 1)
      made_["notes"] = fmt::format("{} is at http://{}{}", key_, host, without_placeholders(path));
  }

  void read_ports() {
    const bool is_external = spec_["access"].choice("internal external") == "external";
    spec_.pass_over("authRequired");
    array_at(made_, "ports");
    for (const Given& port : spec_["ports"].items()) {
      const std::string protocol = port["protocol"].choice("http https tcp udp");
      append_at(made_, "ports", json::string(port["port"].text() + (protocol == "udp" ? "/udp" : "")));
      port.pass_over("contextPath");
      if (is_external && protocol == "http") add_route(port);
      if (is_external && protocol != "http")
        port.warn("only an http port gets a route, so it is open inside the cluster alone");
    }
  }

  void read_volumes() {
    object_at(made_, "volumes");
    for (std::size_t count = 0; const Given& mount : spec_["volumeMounts"].items()) {
      const std::string option = ++count == 1 ? "volume" : fmt::format("volume{}", count);
      const std::string path = mount["mountPath"].text();
      mount["type"].forbid("only an ordinary volume can be mounted");
      mount.pass_over("name defaultPath");
      object_at(made_, "options")[option] = string_map({{"type", "volume"}, {"description", "For " + path}});
      object_at(made_, "volumes")[path] = placeholder(option);
    }
  }

  void read_probe(const Given& given) {
    constexpr std::int64_t period = 5;
    const std::string type = given["type"].choice("http tcp");
    const std::string path = given["path"].text();
    const std::int64_t port = given["port"].integer().value_or(0);
    const std::int64_t delay = given["initialDelay"].integer().value_or(0);
    const std::int64_t timeout = given["timeout"].integer().value_or(0);
    // With a null, none is gleaned.
    json::value& slot = slot_at(made_, "container.readinessProbe");
    if (type.empty()) return;
    json::object probe{{"initialDelaySeconds", delay}, {"periodSeconds", period}};
    slot_at(probe, type == "http" ? "httpGet.port" : "tcpSocket.port") = port;
    if (type == "http") slot_at(probe, "httpGet.path") = path.starts_with('/') ? path : "/" + path;
    slot = std::move(probe);
    if (timeout > 0) slot_at(made_, "workload.rollout.deadline") = fmt::format("{}s", delay + timeout);
  }

  void read_limits(const Given& limits) {
    for (const auto& [theirs, ours, unit] :
         {std::tuple("cpuDefault", "requests.cpu", "m"), std::tuple("cpuMax", "limits.cpu", "m"),
          std::tuple("memDefault", "requests.memory", "M"), std::tuple("memMax", "limits.memory", "M")}) {
      if (const std::int64_t amount = limits[theirs].integer().value_or(0); amount > 0)
        slot_at(made_, fmt::format("container.resources.{}", ours)) = fmt::format("{}{}", amount, unit);
    }
  }

  Given spec_;
  std::string key_;
  NameMap<std::string> variables_;
  Strings dependencies_;
  json::object made_;
};

}  // namespace

Result<YamlNode::Ptr> from_nds(const YamlNode::Ptr& spec, const FileSet& files, Diagnostics& diagnostics) {
  const json::object entry = NdsReader(Given(diagnostics, spec, "")).read(files);
  diagnostics.report_unread();
  TRY(diagnostics.result());
  TRY_LET(documents, parse_yaml(to_yaml(entry), *spec->file + " (as an entry)"));
  return documents.front();
}

std::string link_variable(std::string_view key, std::string_view port) {
  return fmt::format("{}_PORT_{}_TCP", variable_name(key), port);
}

std::string variable_name(std::string_view text) {
  std::string name;
  for (const unsigned char letter : text)
    name += std::isalnum(letter) != 0 ? static_cast<char>(std::toupper(letter)) : '_';
  return name;
}

}  // namespace drover::catalog
