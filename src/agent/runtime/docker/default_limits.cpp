#include "agent/runtime/docker/default_limits.hpp"

#include <algorithm>

#include "model/docker_body.hpp"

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

}  // namespace drover
