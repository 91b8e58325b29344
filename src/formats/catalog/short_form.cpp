#include "base/json_path.hpp"
#include "formats/catalog/nds.hpp"
#include "formats/catalog/parts.hpp"
#include "model/service.hpp"
#include "model/volume.hpp"
#include "model/workload.hpp"

namespace drover::catalog {
namespace {

/// A merge patch replaces a list whole, so one more mount would take away those that hold the data. This puts back the
/// items of `before` at `path` whose `key` no new item has.
void keep_earlier_items(json::object& made, const json::value& before, std::string_view path, std::string_view key) {
  const json::value* earlier = value_at(before, path);
  const json::value after = made;
  const json::value* later = value_at(after, path);
  if (earlier == nullptr || later == nullptr || !later->is_array()) return;
  json::array& items = slot_at(made, path).emplace_array();
  for (const json::value& item : earlier->get_array()) {
    const auto has_same_key = [&](const json::value& other) {
      return Peek(other)[key].text() == Peek(item)[key].text();
    };
    if (std::ranges::none_of(later->get_array(), has_same_key)) items.push_back(item);
  }
  items.insert(items.end(), later->get_array().begin(), later->get_array().end());
}

template <class T>
void lay_over(json::object& made, const Given& given) {
  static const json::object schema = type_of<T>().schema();
  if (!given) return;
  if (!given.is_mapping()) return given.refuse("expected a mapping");
  const json::value before = made;
  json::value whole = before;
  merge_patch(whole, given.json(Peek(schema)));
  made = std::move(whole.get_object());
  keep_earlier_items(made, before, "env", "name");
  keep_earlier_items(made, before, "volumeMounts", "mountPath");
  keep_earlier_items(made, before, "template.volumes", "name");
}

json::object probe_for(Peek check) {
  const std::vector<Peek> test = check["Test"].items();
  const std::string how = test.empty() ? "" : test.front().text();
  if (!is_among(how, "CMD CMD-SHELL") || test.size() < 2) return {};
  Strings command = how == "CMD" ? Strings() : Strings{"/bin/sh", "-c"};
  for (const Peek word : std::span(test).subspan(1)) command.push_back(word.text());
  json::object probe;
  slot_at(probe, "exec.command") = string_list(command);
  for (const auto& [theirs, ours] : {std::pair("Interval", "periodSeconds"), std::pair("Timeout", "timeoutSeconds")}) {
    const std::int64_t nanoseconds = check[theirs].integer();
    probe[ours] = nanoseconds <= 0 ? 30 : std::clamp<std::int64_t>(nanoseconds / 1'000'000'000, 1, 3600);
  }
  if (check["Retries"].integer() > 0) probe["failureThreshold"] = check["Retries"].integer();
  return probe;
}

class ShortFormWriter {
 public:
  ShortFormWriter(Conversion& conversion, const Given& whole, const Part& part, Values& values)
      : conversion_(conversion), whole_(whole), part_(part), values_(values), config_(values.image_config_of(part)) {}

  void write(const std::deque<Part>& all) {
    container_ = {{"name", part_.entry.spec.name}, {"image", values_.image_of(part_)}};
    for (const char* key : {"command", "args"}) {
      if (whole_[key] && !whole_[key].is_list()) whole_[key].refuse("write a list of words");
      if (whole_[key]) container_[key] = string_list(whole_[key].texts());
    }
    write_variables(all);
    const Strings ports = values_.ports_of(part_);
    write_ports(ports);
    write_probe(ports);
    Document& workload = conversion_.emit(Workload::info(), part_.name, "", whole_);
    write_volumes(workload);
    lay_over<Container>(container_, whole_["container"]);
    slot_at(workload.spec(), "template.containers") = json::array{container_};
    lay_over<WorkloadSpec>(workload.spec(), whole_["workload"]);
    workload.origins["spec"] = whole_["workload"].node();
    workload.origins["spec.template.containers[0]"] = whole_["container"].node();
    if (ports.empty() && whole_["ports"] && !whole_["service"]) return;
    Document& service = conversion_.emit(Service::info(), part_.name, "", whole_);
    slot_at(service.spec(), "selector.app") = part_.name;
    if (!service_ports_.empty()) service.spec()["ports"] = service_ports_;
    lay_over<ServiceSpec>(service.spec(), whole_["service"]);
    service.origins["spec"] = whole_["service"].node();
  }

 private:
  void add_links(NameMap<std::string>& variables, const Part& other) {
    const std::optional<std::string> port = values_.provided(other, "port");
    if (!port || &other == &part_) return;
    const std::string start = link_variable(other.entry.spec.name, *port);
    variables[start + "_ADDR"] = other.name;
    variables[start + "_PORT"] = *port;
  }

  void write_variables(const std::deque<Part>& all) {
    NameMap<std::string> variables;
    for (const Part& other : all) {
      if (part_.entry.is_nds) add_links(variables, other);
      if (part_.entry.is_nds || !part_.needs.contains(other.key)) continue;
      for (const auto& [key, value] : values_.all_provided_by(other))
        variables[variable_name(other.key + "_" + key)] = value;
    }
    for (const auto& [name, value] : whole_["env"].members()) {
      if (value) {
        variables[name] = value.text();
      } else {
        variables.erase(name);
      }
    }
    for (const auto& [name, value] : variables)
      append_at(container_, "env", string_map({{"name", name}, {"value", value}}));
  }

  void write_ports(const Strings& ports) {
    for (const std::string& text : ports) {
      const auto [digits, protocol] =
          cut(text, '/').value_or(std::pair<std::string_view, std::string_view>(text, "tcp"));
      const std::optional<std::int64_t> number = parse_integer(digits);
      if (!number && whole_["ports"]) whole_["ports"].refuse("write each as 80 or 53/udp");
      if (!number) continue;
      json::object own{{"containerPort", *number}};
      json::object served{{"port", *number}};
      if (protocol != "tcp") own["protocol"] = served["protocol"] = variable_name(protocol);
      append_at(container_, "ports", std::move(own));
      service_ports_.emplace_back(std::move(served));
    }
  }

  void write_probe(const Strings& ports) {
    if (whole_["container"] && whole_["container"].node()->find("readinessProbe") != nullptr) return;
    json::object probe = probe_for(Peek(config_)["Healthcheck"]);
    // An image may list ports that it does not listen on.
    const bool is_sure = !ports.empty() && (whole_["ports"] || ports.size() == 1);
    if (const auto port = is_sure ? parse_integer(ports.front()) : std::nullopt; port && probe.empty())
      slot_at(probe, "tcpSocket.port") = *port;
    if (!probe.empty()) container_["readinessProbe"] = std::move(probe);
  }

  void write_volumes(Document& workload) {
    const Given given = whole_["volumes"];
    NameMap<std::string> named = given.is_mapping() ? given.text_map() : NameMap<std::string>();
    for (const std::string& path : given.is_mapping() ? Strings() : given.texts()) named[path];
    for (const auto& volume : (given ? Peek() : Peek(config_)["Volumes"]).members()) named[volume.key()];
    UniqueNames labels(40);
    for (auto [path, name] : named) {
      if (name.empty()) {
        name = tidy_name(fmt::format("{}-{}", part_.name, labels(path)), 100);
        conversion_.emit(Volume::info(), name, "", given);
      }
      json::object volume{{"name", labels(path)}};
      slot_at(volume, "volume.name") = name;
      append_at(workload.spec(), "template.volumes", std::move(volume));
      append_at(container_, "volumeMounts", string_map({{"name", labels(path)}, {"mountPath", path}}));
    }
  }

  Conversion& conversion_;
  const Given& whole_;
  const Part& part_;
  Values& values_;
  json::object config_;
  json::object container_;
  json::array service_ports_;
};

}  // namespace

void write_short_form(Conversion& conversion, const Given& whole, const Part& part, const std::deque<Part>& all,
                      Values& values) {
  ShortFormWriter(conversion, whole, part, values).write(all);
}

}  // namespace drover::catalog
