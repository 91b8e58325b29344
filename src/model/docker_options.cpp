#include "model/docker_options.hpp"

#include <algorithm>
#include <set>

#include "model/network.hpp"

namespace drover {
namespace {

Strings texts_in_list(Peek list) {
  Strings texts;
  for (const Peek item : list.items()) texts.push_back(item.text());
  return texts;
}

/// Clamped, so that sums and products of what a user wrote cannot overflow.
std::optional<std::int64_t> bounded_amount(Peek given) {
  if (!given.exists()) return std::nullopt;
  return std::clamp<std::int64_t>(given.integer(), 0, std::int64_t{1} << 50);
}

std::optional<Duration> parse_stop_timeout(Peek given) {
  constexpr std::int64_t seconds_a_year = std::int64_t{365} * 86400;
  if (!given.exists()) return std::nullopt;
  return std::chrono::seconds(given.integer() < 0 ? seconds_a_year : std::min(given.integer(), seconds_a_year));
}

void parse_resources(Peek host_config, DockerOptions& options) {
  constexpr std::int64_t default_cpu_period = 100'000;
  const std::int64_t period = bounded_amount(host_config["CpuPeriod"]).value_or(0);
  const std::int64_t quota = bounded_amount(host_config["CpuQuota"]).value_or(0);
  options.cpu_quota_millis = quota * 1000 / (period > 0 ? period : default_cpu_period);
  options.nano_cpus = bounded_amount(host_config["NanoCpus"]);
  options.memory_bytes = bounded_amount(host_config["Memory"]);

  const std::vector<Peek> requests = host_config["DeviceRequests"].items();
  options.chooses_devices = !requests.empty() || host_config["Runtime"].exists();
  for (const Peek request : requests) {
    const GpuRequest one = GpuRequest::of(request).value_or(GpuRequest());
    options.gpus.wants_all |= one.wants_all;
    options.gpus.count += one.count;
    options.gpus.ids.insert(options.gpus.ids.end(), one.ids.begin(), one.ids.end());
  }
}

void parse_mounts(Peek body, DockerOptions& options) {
  const Peek host_config = body["HostConfig"];
  for (const Peek bind : host_config["Binds"].items()) options.mounts.push_back(DockerMount::from_bind(bind.text()));
  for (const Peek mount : host_config["Mounts"].items()) options.mounts.push_back(DockerMount::from_mount(mount));
  for (const auto& tmpfs : host_config["Tmpfs"].members())
    options.mounts.push_back({.type = DockerMount::Type::tmpfs, .target = tmpfs.key()});
  for (const auto& volume : body["Volumes"].members()) options.declared_volumes.emplace_back(volume.key());
  options.has_volumes_from = !host_config["VolumesFrom"].items().empty();
}

std::vector<DockerPortBinding> parse_port_bindings(Peek given) {
  std::vector<DockerPortBinding> bindings;
  for (const auto& published : given.members()) {
    const auto [port, protocol] =
        cut(published.key(), '/').value_or(std::pair<std::string_view, std::string_view>(published.key(), "tcp"));
    for (const Peek binding : Peek(published.value()).items()) {
      const std::int64_t host_port = parse_integer(binding["HostPort"].text()).value_or(0);
      if (host_port == 0) continue;
      bindings.push_back({parse_integer(port).value_or(0), std::string(protocol), binding["HostIp"].text(), host_port});
    }
  }
  return bindings;
}

void parse_networking(Peek body, DockerOptions& options) {
  const Peek host_config = body["HostConfig"];
  options.network_mode = host_config["NetworkMode"].text();
  std::set<std::string> names{options.network_mode};
  for (const auto& endpoint : body["NetworkingConfig"]["EndpointsConfig"].members()) names.emplace(endpoint.key());
  for (const std::string& name : names) {
    if (!is_built_in_network(name) && !name.starts_with("container:")) options.networks.push_back(name);
  }
  options.network_attachments = network_attachments_in(body);
  options.links = links_in(body);
  options.port_bindings = parse_port_bindings(host_config["PortBindings"]);
  options.dns = {texts_in_list(host_config["Dns"]), texts_in_list(host_config["DnsSearch"]),
                 texts_in_list(host_config["DnsOptions"])};
}

}  // namespace

std::optional<GpuRequest> GpuRequest::of(Peek request) {
  const auto names_gpu = [](Peek alternative) {
    return std::ranges::count(alternative.items(), "gpu", &Peek::text) > 0;
  };
  // A CDI request needs no capabilities, and only the names of its devices say which of them are GPUs.
  const bool is_only_for_gpus =
      request["Driver"].text().starts_with("nvidia") || std::ranges::any_of(request["Capabilities"].items(), names_gpu);
  GpuRequest wanted;
  for (const Peek device : request["DeviceIDs"].items()) {
    std::string id = device.text();
    if (id.starts_with(cdi_gpu_prefix)) {
      id.erase(0, cdi_gpu_prefix.size());
    } else if (!is_only_for_gpus) {
      continue;
    }
    if (id == "all") {
      wanted.wants_all = true;
    } else {
      wanted.ids.push_back(std::move(id));
    }
  }
  if (!is_only_for_gpus) return wanted.wants_all || !wanted.ids.empty() ? std::optional(wanted) : std::nullopt;
  wanted.wants_all |= request["Count"].integer() < 0;
  wanted.count = std::clamp<std::int64_t>(request["Count"].integer(), 0, 1'000'000);
  return wanted;
}

DockerMount DockerMount::from_bind(std::string_view bind) {
  const std::vector<std::string_view> parts = split(bind, ':');
  if (parts.size() < 2) return {.type = Type::volume, .target = std::string(bind)};
  DockerMount mount{.source = std::string(parts[0]),
                    .target = std::string(parts[1]),
                    .read_only = parts.size() > 2 && std::ranges::count(split(parts[2], ','), "ro") > 0,
                    .creates_source = true};
  if (mount.source.starts_with('/')) {
    mount.type = Type::bind;
  } else if (!mount.source.empty() && !cut(mount.source, '/')) {
    mount.type = Type::volume;
  }
  return mount;
}

DockerMount DockerMount::from_mount(Peek mount) {
  const Peek driver = mount["VolumeOptions"]["DriverConfig"];
  DockerMount parsed{.source = mount["Source"].text(),
                     .target = mount["Target"].text(),
                     .read_only = mount["ReadOnly"].is_true(),
                     .volume_driver = driver["Name"].text(),
                     .volume_options = driver["Options"].texts(),
                     .given = mount.members()};
  const std::string type = mount["Type"].text();
  if (type == "bind") parsed.type = Type::bind;
  if (type == "volume") parsed.type = Type::volume;
  if (type == "tmpfs") parsed.type = Type::tmpfs;
  return parsed;
}

DockerOptions DockerOptions::parse(Peek body) {
  const std::string restart_policy = body["HostConfig"]["RestartPolicy"]["Name"].text();
  DockerOptions options{.user = body["User"].text(),
                        .hostname = body["Hostname"].text(),
                        .labels = body["Labels"].texts(),
                        .command_line = texts_in_list(body["Entrypoint"]),
                        .has_env = body["Env"].exists(),
                        .stop_timeout = parse_stop_timeout(body["StopTimeout"]),
                        .auto_remove = body["HostConfig"]["AutoRemove"].is_true(),
                        .has_restart_policy = !restart_policy.empty() && restart_policy != "no"};
  for (const Peek word : body["Cmd"].items()) options.command_line.push_back(word.text());
  parse_resources(body["HostConfig"], options);
  parse_mounts(body, options);
  parse_networking(body, options);
  return options;
}

NetworkAttachments network_attachments_in(Peek body) {
  const std::string mode = body["HostConfig"]["NetworkMode"].text();
  if (mode == "host" || mode == "none" || mode.starts_with("container:") || body["NetworkDisabled"].is_true())
    return {};
  const auto known_as = [](std::string_view name) {
    return std::string(is_built_in_network(name) ? default_network : name);
  };
  NetworkAttachments network_attachments;
  for (const auto& endpoint : body["NetworkingConfig"]["EndpointsConfig"].members()) {
    Strings& aliases = network_attachments[known_as(endpoint.key())];
    for (const Peek alias : Peek(endpoint.value())["Aliases"].items()) aliases.push_back(alias.text());
  }
  if (network_attachments.empty() || !is_built_in_network(mode)) network_attachments.try_emplace(known_as(mode));
  return network_attachments;
}

Strings links_in(Peek body) {
  std::set<std::string> links;
  for (const Peek link : body["HostConfig"]["Links"].items()) links.insert(link.text());
  for (const auto& endpoint : body["NetworkingConfig"]["EndpointsConfig"].members()) {
    for (const Peek link : Peek(endpoint.value())["Links"].items()) links.insert(link.text());
  }
  return {links.begin(), links.end()};
}

}  // namespace drover
