#pragma once

#include "agent/runtime/native/container.hpp"
#include "agent/runtime/native/context.hpp"
#include "agent/runtime/native/oci_programs.hpp"

namespace drover {

struct SessionRequest {
  wire::ExecOptions options;
  /// Over the container's own. The folder may be empty.
  Strings variables;
  std::string folder;
};

/// The further commands that run in native containers. A command outlives its session, as under Docker.
class Sessions {
 public:
  explicit Sessions(NativeContext& context) : context_(context) {}

  /// A session lasts as long as its stream.
  Task<Result<Execution>> open(OciPrograms programs, NativeContainerPtr container, SessionRequest request);
  Result<> resize(std::string_view id, std::int64_t rows, std::int64_t columns) const;
  Task<Result<std::int64_t>> exit_code(std::string id) const;
  void kill(std::string_view id) const;

 private:
  struct Session : ConsoleLink {
    std::shared_ptr<const std::string> folder;
    std::string container_id;
  };

  Result<std::shared_ptr<Session>> find(std::string_view id) const;

  NativeContext& context_;
  NameMap<std::weak_ptr<Session>> open_;
};

}  // namespace drover
