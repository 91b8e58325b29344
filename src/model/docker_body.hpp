#pragma once

#include "model/type.hpp"

namespace drover {

/// What `docker run --gpus` asks for.
struct GpuRequest {
  bool wants_all = false;
  std::int64_t count = 0;
  /// Numbers or UUIDs, in place of a count.
  Strings ids;

  /// Nothing if this item of `DeviceRequests` is not for GPUs.
  static std::optional<GpuRequest> of(Peek request);
};

/// What a container gets if neither its author nor its engine's configuration says. Threads count as processes.
inline constexpr std::int64_t default_process_limit = 4096;
inline constexpr std::int64_t default_log_file_megabytes = 10;
inline constexpr std::int64_t default_log_files = 5;

/// Part of the body of the Engine's `POST /containers/create`. Fields that we know are checked for type and spelling.
/// Others get a warning and go through, since a newer engine may know them.
struct DockerBody {
  json::object fields;

  Peek host_config() const { return Peek(fields)["HostConfig"]; }
  /// The volumes with no name, however they are asked for, each as an item of `HostConfig.Mounts`.
  std::vector<json::object> nameless_volumes() const;
  json::object without_nameless_volumes() const;
  /// Of all its requests together.
  GpuRequest gpus() const;
  /// The networks that it joins, but for those that every engine has.
  Strings networks() const;
  /// As the engine reads it, which is with no regard for case and with a string where a command is meant.
  static json::object respelt(const json::object& body);
  bool operator==(const DockerBody&) const = default;
};
DROVER_DECLARE_TYPE(DockerBody);

/// Sets a variable in a create body, in place of any other value for it.
void set_engine_variable(json::object& body, std::string_view name, std::string_view value);
/// Whether it is what a client sends for an option that was not given.
bool is_blank(const json::value& value);

}  // namespace drover
