#include "formats/commands/run_flags.hpp"

#include "base/quantity.hpp"
#include "base/unicode.hpp"
#include "formats/conversion.hpp"
#include "model/names.hpp"

namespace drover {
namespace {

Result<Quantity> size_in(std::string_view flag, std::string_view text) {
  if (const std::optional<Quantity> amount = docker_size(text)) return *amount;
  return fail(Code::bad_request, "{}: {} is not a size; write one like 512m or 2g", flag, quote(text));
}

Result<> add_volume(const std::string& given, json::object& container, json::object& replica_template) {
  const std::vector<std::string_view> parts = split(given, ':');
  const std::string_view mode = parts.size() == 3 ? parts[2] : "rw";
  const bool is_shared = mode == "shared" && parts[0].starts_with('/');
  if (parts.size() > 3 || (mode != "ro" && mode != "rw" && !is_shared) || parts[0].starts_with('.'))
    return fail(Code::bad_request,
                "-v {}: write VOLUME:PATH or /PATH/ON/THE/NODE:PATH, perhaps with :ro, or the latter with :shared",
                quote(given));
  const std::string name = fmt::format("v{}", array_at(replica_template, "volumes").size() + 1);
  json::object volume{{"name", name}};
  if (parts.size() == 1) {
    object_at(volume, "emptyDir");
  } else if (parts[0].starts_with('/')) {
    object_at(volume, "hostPath")["path"] = parts[0];
    if (is_shared) object_at(volume, "hostPath")["shared"] = true;
  } else {
    object_at(volume, "volume")["name"] = parts[0];
  }
  array_at(replica_template, "volumes").emplace_back(std::move(volume));
  array_at(container, "volumeMounts")
      .push_back(
          json::object{{"name", name}, {"mountPath", parts[parts.size() == 1 ? 0 : 1]}, {"readOnly", mode == "ro"}});
  return {};
}

Result<json::object> host_config_of(const RunFlags& flags) {
  json::object config;
  if (!flags.network.empty()) config["NetworkMode"] = flags.network;
  if (!flags.ipc.empty()) config["IpcMode"] = flags.ipc;
  if (!flags.capabilities.empty()) config["CapAdd"] = string_list(flags.capabilities);
  if (flags.init) config["Init"] = true;
  if (flags.privileged) config["Privileged"] = true;
  if (flags.read_only) config["ReadonlyRootfs"] = true;
  if (flags.gpus == "all") {
    json::object request{{"Count", -1}};
    array_at(request, "Capabilities").emplace_back(string_list({"gpu"}));
    array_at(config, "DeviceRequests").emplace_back(std::move(request));
  }
  if (!flags.shm_size.empty()) {
    TRY_LET(size, size_in("--shm-size", flags.shm_size));
    config["ShmSize"] = size.whole();
  }
  for (const std::string& limit : flags.ulimits) {
    const auto [name, values] = cut(limit, '=').value_or(std::pair("", ""));
    const auto [soft, hard] = cut(values, ':').value_or(std::pair(values, values));
    if (!parse_integer(soft) || !parse_integer(hard))
      return fail(Code::bad_request, "--ulimit {}: write NAME=SOFT or NAME=SOFT:HARD", quote(limit));
    array_at(config, "Ulimits")
        .push_back(json::object{
            {"Name", name}, {"Soft", parse_integer(soft).value_or(0)}, {"Hard", parse_integer(hard).value_or(0)}});
  }
  return config;
}

Result<json::object> limits_of(const RunFlags& flags) {
  json::object limits;
  if (!flags.cpus.empty()) limits["cpu"] = flags.cpus;
  if (!flags.memory.empty()) {
    TRY_LET(size, size_in("--memory", flags.memory));
    // Docker's least. One who comes from Slurm means megabytes by a bare number.
    if (const std::int64_t bytes = size.whole(); bytes > 0 && bytes < (6 << 20))
      return fail(Code::bad_request, "--memory: {} is {} bytes, and the least is 6m; write a unit, as in 16g",
                  quote(flags.memory), bytes);
    limits["memory"] = size.text();
  }
  if (flags.gpus.empty() && (!flags.gpu_models.empty() || !flags.gpu_memory.empty())) limits["gpu"] = "1";
  if (flags.gpus.empty() || flags.gpus == "all") return limits;
  if (!Quantity::parse(flags.gpus) || flags.gpus.find_first_not_of("0123456789.") != std::string::npos)
    return fail(Code::bad_request, "--gpus: {} is not a number or all; Drover chooses which, also by --gpu-model",
                quote(flags.gpus));
  limits["gpu"] = flags.gpus;
  return limits;
}

Result<> add_gpu_demand(const RunFlags& flags, json::object& container) {
  for (const std::string& models : flags.gpu_models) {
    for (const std::string_view model : split(models, ','))
      array_at(object_at(container, "resources"), "gpuModels").emplace_back(trim(model));
  }
  if (flags.gpu_memory.empty()) return {};
  TRY_LET(size, size_in("--gpu-memory", flags.gpu_memory));
  object_at(container, "resources")["gpuMemory"] = size.text();
  return {};
}

Result<json::object> template_of(const RunFlags& flags) {
  json::object replica_template;
  json::object container{{"name", "main"}, {"image", flags.words.front()}};
  if (flags.words.size() > 1) container["args"] = string_list({flags.words.begin() + 1, flags.words.end()});
  // An empty one clears the image's own, as with Docker.
  if (flags.entrypoint) object_at(container, "docker")["Entrypoint"] = string_list({*flags.entrypoint});
  if (!flags.workdir.empty()) container["workingDir"] = flags.workdir;
  if (!flags.user.empty()) object_at(container, "docker")["User"] = flags.user;
  static const NameMap<std::string> pull_policies{
      {"always", "Always"}, {"missing", "IfNotPresent"}, {"never", "Never"}};
  if (const std::string* policy = lookup(pull_policies, flags.pull)) container["imagePullPolicy"] = *policy;
  NameMap<std::string> variables;
  for (const std::string& line : flags.env) {
    const auto [name, value] = cut(line, '=').value_or(std::pair<std::string_view, std::string_view>(line, ""));
    variables[std::string(name)] = value;
  }
  for (const auto& [name, value] : variables)
    array_at(container, "env").push_back(json::object{{"name", name}, {"value", value}});
  for (const std::string& volume : flags.volumes) TRY(add_volume(volume, container, replica_template));
  TRY_LET(limits, limits_of(flags));
  if (!limits.empty()) object_at(container, "resources")["limits"] = limits;
  TRY(add_gpu_demand(flags, container));
  TRY_LET(host_config, host_config_of(flags));
  if (!host_config.empty()) object_at(container, "docker")["HostConfig"] = host_config;
  array_at(replica_template, "containers").emplace_back(std::move(container));
  for (const std::string& name : flags.pull_secrets)
    array_at(replica_template, "imagePullSecrets").emplace_back(string_map({{"name", name}}));
  return replica_template;
}

}  // namespace

Result<json::object> job_document(const RunFlags& flags) {
  if (flags.words.empty()) return fail(Code::bad_request, "name an image: drover run [FLAGS] IMAGE [COMMAND]");
  if (!std::ranges::all_of(flags.words, is_utf8) || !std::ranges::all_of(flags.env, is_utf8))
    return fail(Code::bad_request, "the command and the variables must be UTF-8");
  json::object document{{"apiVersion", "drover.dev/v1"}, {"kind", "Job"}};
  object_at(document, "metadata")["name"] = flags.name;
  TRY_LET(replica_template, template_of(flags));
  for (const std::string& label : flags.labels) {
    const auto [key, value] = cut(label, '=').value_or(std::pair<std::string_view, std::string_view>(label, ""));
    if (const FieldError objection = check_label_key(key)) return fail(Code::bad_request, "--label: {}", *objection);
    if (const FieldError objection = check_label_value(value))
      return fail(Code::bad_request, "--label: {}", *objection);
    object_at(object_at(document, "metadata"), "labels")[key] = object_at(replica_template, "labels")[key] = value;
  }
  json::object& spec = object_at(document, "spec");
  for (const auto& [field, count] : flags.counts) {
    if (count) spec[field] = *count;
  }
  TRY(add_batch_fields(flags.batch, spec));
  if (!flags.deadline.empty()) spec["deadline"] = flags.deadline;
  if (!flags.delete_after.empty()) spec["deleteAfter"] = flags.delete_after;
  if (!flags.after.empty()) spec["after"] = string_list(flags.after);
  if (flags.all_or_nothing) spec["allOrNothing"] = true;
  if (!flags.constraints.empty()) object_at(spec, "placement")["constraints"] = string_list(flags.constraints);
  spec["template"] = std::move(replica_template);
  return document;
}

Result<Strings> read_env_file(std::string_view bytes, std::string_view file) {
  const auto text = decode_text(bytes);
  if (!text) return fail(Code::bad_request, "{}:{}", file, text.error().message);
  Strings variables;
  const std::string plain = with_plain_line_ends(*text);
  for (std::size_t number = 0; std::string_view line : split(plain, '\n')) {
    ++number;

    line.remove_prefix(std::min(line.find_first_not_of(" \t"), line.size()));
    if (line.empty() || line.starts_with('#')) continue;
    const std::string_view name = split(line, '=').front();
    if (name.empty() || name.find_first_of(" \t") != name.npos)
      return fail(Code::bad_request, "{}:{}: write KEY=VALUE, with no space in or after the key", file, number);
    variables.emplace_back(line);
  }
  return variables;
}

}  // namespace drover
