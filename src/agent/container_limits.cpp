#include "agent/container_limits.hpp"

namespace drover {
namespace {

/// An `nproc` ulimit does not bind root, so it does not replace the limit. One that is higher raises it.
void add_process_limit(const EngineDefaults& engine, json::object& host_config) {
  // The docker command sends 0 when no flag was given.
  if (!engine.can_limit_processes || Peek(host_config)["PidsLimit"].integer() != 0) return;
  std::int64_t nproc = engine.processes;
  for (const Peek limit : Peek(host_config)["Ulimits"].items()) {
    if (limit["Name"].text() == "nproc") nproc = limit["Hard"].integer();
  }
  // The kernel takes no higher limit.
  constexpr std::int64_t most_process_ids = 4'194'304;
  if (nproc >= 0) host_config["PidsLimit"] = std::clamp(nproc, default_process_limit, most_process_ids);
}

/// Only the json-file driver lets a log grow without end.
void add_log_rotation(const EngineDefaults& engine, json::object& host_config) {
  const Peek given = Peek(host_config)["LogConfig"];
  const std::string driver = given["Type"].text().empty() ? engine.log_driver : given["Type"].text();
  NameMap<std::string> options = given["Config"].texts();
  if (driver == engine.log_driver) options.insert(engine.log_options.begin(), engine.log_options.end());
  if (driver != "json-file" || options.contains("max-size")) return;
  options["max-size"] = fmt::format("{}m", default_log_file_megabytes);
  options.try_emplace("max-file", std::to_string(default_log_files));
  host_config["LogConfig"] = json::object{{"Type", driver}, {"Config", string_map(options)}};
}

}  // namespace

void add_default_limits(const EngineDefaults& engine, json::object& body) {
  add_process_limit(engine, object_at(body, "HostConfig"));
  add_log_rotation(engine, object_at(body, "HostConfig"));
}

Task<Result<>> add_default_limits(Host& host, json::object& body) {
  CO_TRY_LET(defaults, co_await host.engine.defaults("drover_probe_" + host.settings.node,
                                                     [&host] { return host.images.obtain_pause(); }));
  add_default_limits(defaults, body);
  co_return {};
}

void hold_to_memory_charge(const Container& container, std::int64_t cap, json::object& body) {
  if (cap == 0) return;
  json::object& host_config = object_at(body, "HostConfig");
  std::int64_t limit = Peek(host_config)["Memory"].integer();
  if (limit <= 0) {
    const std::int64_t requested = requests_of(container).memory_bytes;
    limit = std::max(requested > 0 ? requested : cap, least_memory_limit);
  }
  host_config["Memory"] = limit;
  // That is memory and swap together. Left out, it would be twice the limit.
  host_config["MemorySwap"] = limit;
  // The engine refuses a reservation above the limit.
  if (Peek(host_config)["MemoryReservation"].integer() > limit) host_config["MemoryReservation"] = limit;
}

}  // namespace drover
