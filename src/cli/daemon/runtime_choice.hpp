#pragma once

#include "cli/commands.hpp"

namespace drover {

/// What runs a node's containers: a Docker Engine, or the native runtime.
struct RuntimeChoice {
  bool is_native = false;
  /// The engine's socket, or the native runtime's folder. The latter is empty while it is inside the node's own.
  std::string path;

  /// The flags decide. Without them a node stays with the runtime that it had, which `stored` has in the form of `url`.
  /// A new one is native only if the host shows no sign of Docker, since an engine may be slow to come up.
  static Result<RuntimeChoice> from(const NodeOptions& options, std::string_view stored);
  /// As `unix://SOCKET` or `native://FOLDER`.
  static Result<RuntimeChoice> parse(std::string_view url);
  std::string url() const;
  /// For a sentence, such as "Docker".
  std::string title() const;
};

/// Refuses flags that contradict each other, whatever host they are for.
Result<> check_runtime_flags(const NodeOptions& options);

}  // namespace drover
