#include "model/docker_body.hpp"

#include <algorithm>

#include "model/names.hpp"

namespace drover {
namespace {

json::object list_of(json::object item) { return {{"type", "array"}, {"items", std::move(item)}}; }
json::object map_of(json::object value) { return {{"type", "object"}, {"additionalProperties", std::move(value)}}; }

/// Each group is the names of some fields, with spaces between, and the schema that they share.
json::object record_of(std::initializer_list<std::pair<std::string_view, json::object>> groups) {
  json::object properties;
  for (const auto& [names, schema] : groups) {
    for (const std::string_view name : split(names, ' ')) properties[name] = schema;
  }
  return {{"type", "object"}, {"properties", std::move(properties)}, {"x-kubernetes-preserve-unknown-fields", true}};
}

json::object describe_engine_body() {
  const json::object text{{"type", "string"}};
  const json::object number{{"type", "integer"}};
  const json::object flag{{"type", "boolean"}};
  const json::object anything{{"type", "object"}, {"x-kubernetes-preserve-unknown-fields", true}};
  const json::object host_config = record_of({
      {"CgroupParent CpusetCpus CpusetMems ContainerIDFile NetworkMode VolumeDriver CgroupnsMode IpcMode Cgroup "
       "PidMode UTSMode UsernsMode Runtime Isolation",
       text},
      {"CpuShares Memory BlkioWeight CpuPeriod CpuQuota CpuRealtimePeriod CpuRealtimeRuntime KernelMemory "
       "KernelMemoryTCP MemoryReservation MemorySwap MemorySwappiness NanoCpus PidsLimit CpuCount CpuPercent "
       "IOMaximumIOps IOMaximumBandwidth OomScoreAdj ShmSize",
       number},
      {"OomKillDisable Init AutoRemove Privileged PublishAllPorts ReadonlyRootfs", flag},
      {"Binds VolumesFrom CapAdd CapDrop Dns DnsOptions DnsSearch ExtraHosts GroupAdd Links SecurityOpt "
       "DeviceCgroupRules MaskedPaths ReadonlyPaths",
       list_of(text)},
      {"Annotations StorageOpt Tmpfs Sysctls", map_of(text)},
      {"ConsoleSize", list_of(number)},
      {"BlkioWeightDevice BlkioDeviceReadBps BlkioDeviceWriteBps BlkioDeviceReadIOps BlkioDeviceWriteIOps",
       list_of(record_of({{"Path", text}, {"Weight Rate", number}}))},
      {"Devices", list_of(record_of({{"PathOnHost PathInContainer CgroupPermissions", text}}))},
      {"DeviceRequests", list_of(record_of({{"Driver", text},
                                            {"Count", number},
                                            {"DeviceIDs", list_of(text)},
                                            {"Capabilities", list_of(list_of(text))},
                                            {"Options", map_of(text)}}))},
      {"Ulimits", list_of(record_of({{"Name", text}, {"Soft Hard", number}}))},
      {"LogConfig", record_of({{"Type", text}, {"Config", map_of(text)}})},
      {"RestartPolicy", record_of({{"Name", text}, {"MaximumRetryCount", number}})},
      {"PortBindings", map_of(list_of(record_of({{"HostIp HostPort", text}})))},
      {"Mounts", list_of(record_of({{"Type Source Target Consistency", text},
                                    {"ReadOnly", flag},
                                    {"BindOptions VolumeOptions TmpfsOptions ImageOptions", anything}}))},
  });
  return record_of({
      {"Hostname Domainname User WorkingDir MacAddress StopSignal", text},
      {"AttachStdin AttachStdout AttachStderr Tty OpenStdin StdinOnce ArgsEscaped NetworkDisabled", flag},
      {"Env Cmd Entrypoint OnBuild Shell", list_of(text)},
      {"StopTimeout", number},
      {"Labels", map_of(text)},
      {"ExposedPorts Volumes", map_of(anything)},
      {"Healthcheck",
       record_of({{"Test", list_of(text)}, {"Interval Timeout Retries StartPeriod StartInterval", number}})},
      {"NetworkingConfig", record_of({{"EndpointsConfig", map_of(anything)}})},
      {"HostConfig", host_config},
  });
}

void check_against(const json::value& given, Peek schema, ValidationErrors& faults);

void check_unknown(std::string_view key, const json::object& known, ValidationErrors& faults) {
  std::vector<std::string_view> names;
  for (const auto& member : known) names.emplace_back(member.key());
  // The engine ignores case, so `binds` would act as `Binds` while placement overlooked it.
  if (std::ranges::count(names, lowercase(key), lowercase) > 0)
    return faults.unknown_field(key, suggestion(key, names));
  if (!std::ranges::all_of(key, [](char letter) { return letter > ' '; })) return faults.unknown_field(key, "");
  faults.warn(key, "not a field that Drover knows, and an engine that does not know it either ignores it" +
                       suggestion(key, names));
}

void check_members(const json::object& given, Peek schema, ValidationErrors& faults) {
  for (const auto& member : given) {
    const Peek known = schema["properties"];
    const Peek inner = known.exists() ? known[member.key()] : schema["additionalProperties"];
    if (known.exists() && !inner.exists() && !member.value().is_null())
      check_unknown(member.key(), known.members(), faults);
    const ValidationErrors::Inside inside(faults, member.key());
    if (!member.value().is_null()) check_against(member.value(), inner, faults);
  }
}

void check_against(const json::value& given, Peek schema, ValidationErrors& faults) {
  const std::string type = schema["type"].text();
  if (type == "string") expect(given.is_string(), "a string", given, faults);
  if (type == "integer") expect(given.is_int64(), "a whole number", given, faults);
  if (type == "boolean") expect(given.is_bool(), "true or false", given, faults);
  if (type == "object" && expect(given.is_object(), "a mapping", given, faults)) {
    check_members(given.get_object(), schema, faults);
  }
  if (type == "array" && expect(given.is_array(), "a list", given, faults)) {
    for (std::size_t i = 0; i < given.get_array().size(); ++i) {
      const ValidationErrors::Inside inside(faults, i);
      check_against(given.get_array()[i], schema["items"], faults);
    }
  }
}

json::value respell(const json::value& given, Peek schema) {
  if (given.is_string() && schema["type"].text() == "array") return json::array(1, given);
  if (const json::array* items = given.if_array()) {
    json::array all;
    for (const json::value& item : *items) all.push_back(respell(item, schema["items"]));
    return all;
  }
  if (!given.is_object()) return given;
  json::object all;
  const json::object& known = schema["properties"].members();
  for (const auto& member : given.get_object()) {
    const auto* field =
        std::ranges::find(known, lowercase(member.key()), [](const auto& other) { return lowercase(other.key()); });
    all[field == known.end() ? member.key() : field->key()] =
        respell(member.value(), field == known.end() ? schema["additionalProperties"] : Peek(field->value()));
  }
  return all;
}

struct DockerBodyType final : ScalarType<DockerBody, DockerBodyType> {
  static const json::object& known() {
    static const json::object schema = describe_engine_body();
    return schema;
  }

  void read(const json::value& given, void* value, ValidationErrors& faults) const override {
    if (!expect(given.is_object(), "a mapping", given, faults)) return;
    in(value) = DockerBody(given.get_object());
    if (!faults.checks_rules()) return;
    check_members(given.get_object(), Peek(known()), faults);
    for (const auto& member : given.get_object()) {
      if (lowercase(member.key()) == "image") faults.add(member.key(), "give the image in the container's own field");
    }
    for (const auto& label : Peek(given)["Labels"].members()) {
      if (label.key().starts_with(own_label_prefix)) faults.add("Labels", "labels under drover.dev/ are Drover's own");
    }
  }
  void write(const void* value, JsonWriter& out) const override { out.value(in(value).fields()); }
  json::object schema() const override {
    json::object whole = known();
    whole["format"] = "engine-body";
    return whole;
  }
};

}  // namespace

DockerBody::DockerBody(json::object fields) {
  if (fields.empty()) return;
  DockerOptions options = DockerOptions::parse(Peek(fields));
  parsed_ = std::make_shared<const Parsed>(Parsed{std::move(fields), std::move(options)});
}

const DockerBody::Parsed& DockerBody::parsed() const {
  static const Parsed nothing{{}, DockerOptions::parse(Peek())};
  return parsed_ ? *parsed_ : nothing;
}

void DockerBody::edit(const std::function<void(json::object&)>& change) {
  json::object changed = fields();
  change(changed);
  *this = DockerBody(std::move(changed));
}

json::object DockerBody::respelt(const json::object& body) {
  return respell(body, Peek(DockerBodyType::known())).as_object();
}

void set_engine_variable(json::object& body, std::string_view name, std::string_view value) {
  json::array& lines = array_at(body, "Env");
  for (const auto* line = lines.begin(); line != lines.end();)
    line = split(Peek(*line).text(), '=').front() == name ? lines.erase(line) : line + 1;
  lines.emplace_back(fmt::format("{}={}", name, value));
}

bool is_blank(const json::value& value) {
  if (const json::object* members = value.if_object())
    return std::ranges::all_of(*members, [](const auto& member) { return is_blank(member.value()); });
  return value.is_null() || value == false || value == 0 || value == "" || value == json::array();
}

const Type& TypeOf<DockerBody>::get() { return DockerBodyType::get(); }

}  // namespace drover
