#pragma once

#include "io/wiring.hpp"
#include "model/docker_options.hpp"
#include "model/names.hpp"

namespace drover {

struct ContainerMount : DockerMount {
  /// A volume that is empty gets what the image has at `target`.
  bool is_filled_from_image = false;
  /// As `mount -o` takes them, besides `ro`.
  Strings options;
};

/// All that is fixed when a native container is created. It is stored as JSON, in the container's folder.
struct ContainerRecord {
  std::string id;
  std::string name;
  Time created;
  std::string image_id;
  /// The folders of the image's layers, the lowest first, relative to `NativeFolders::layers`.
  Strings layers;
  /// A create body of the Docker API, with the image's defaults filled in. Both runtimes are driven by such a body, so
  /// that a template means the same on each.
  json::object body;
  /// Without the image's, which could otherwise pass for Drover's own.
  Labels labels;
  std::optional<Wiring> wiring;

  Peek config() const { return Peek(body); }
  Peek host_config() const { return config()["HostConfig"]; }
  bool has_terminal() const { return config()["Tty"].is_true(); }
  bool is_privileged() const { return host_config()["Privileged"].is_true(); }
  bool is_on_host_network() const { return host_config()["NetworkMode"].text() == "host"; }
  /// Empty if it has a network of its own.
  std::string sandbox_id() const;
  /// The entrypoint, then the arguments.
  Strings command() const;
  /// A mount comes after any that it lies in.
  std::vector<ContainerMount> mounts() const;
  bool mounts_volume(std::string_view volume) const;

  std::string text() const;
  static Result<ContainerRecord> parse(std::string_view text);
};

/// Fills in what the body leaves to the `config` of its image, as a Docker Engine does.
void add_image_defaults(json::object& body, Peek image);

Strings texts_of_list(Peek list);

}  // namespace drover
