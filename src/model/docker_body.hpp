#pragma once

#include <functional>
#include <memory>

#include "model/docker_options.hpp"
#include "model/type.hpp"

namespace drover {

/// What a container gets if neither its author nor its engine's configuration says. Threads count as processes.
inline constexpr std::int64_t default_process_limit = 4096;
inline constexpr std::int64_t default_log_file_megabytes = 10;
inline constexpr std::int64_t default_log_files = 5;

/// A container's `docker:` field, which is part of the body of the Engine's `POST /containers/create`. Fields that we
/// know are checked for type and spelling. Others get a warning and go through, since a newer engine may know them.
///
/// Code that decides anything reads `options`. `fields` is for storing, showing and auditing the body, and for handing
/// it to Docker. Copies share one immutable value.
class DockerBody {
 public:
  DockerBody() = default;
  explicit DockerBody(json::object fields);

  const DockerOptions& options() const { return parsed().options; }
  /// The whole body, as it was written.
  const json::object& fields() const { return parsed().fields; }
  Peek host_config() const { return Peek(fields())["HostConfig"]; }
  bool empty() const { return fields().empty(); }
  /// Changes the fields, and parses them again.
  void edit(const std::function<void(json::object&)>& change);

  /// Spells a body as Docker reads it, which is with no regard for case and with a string where a command is meant.
  static json::object respelt(const json::object& body);
  bool operator==(const DockerBody& other) const { return fields() == other.fields(); }

 private:
  struct Parsed {
    json::object fields;
    DockerOptions options;
  };

  const Parsed& parsed() const;

  /// Null if there are no fields, as for most containers.
  std::shared_ptr<const Parsed> parsed_;
};
DROVER_DECLARE_TYPE(DockerBody);

/// Sets a variable in a create body, in place of any other value for it.
void set_engine_variable(json::object& body, std::string_view name, std::string_view value);
/// Whether it is what a client sends for an option that was not given.
bool is_blank(const json::value& value);

}  // namespace drover
