#include "agent/runtime/container_process.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "io/files.hpp"
#include "io/socket.hpp"

namespace drover {
namespace {

/// Dialling from inside works for any kind of network, also one that the host has no route to. It takes root.
FileDescriptor network_namespace_of(const ContainerFacts& container) {
  const std::optional<std::string> process = ::geteuid() == 0 ? proc_folder_of(container) : std::nullopt;
  if (!process) return FileDescriptor();
  return FileDescriptor(::open((*process + "/ns/net").c_str(), O_RDONLY | O_CLOEXEC));
}

}  // namespace

std::optional<std::string> proc_folder_of(const ContainerFacts& container) {
  if (container.pid == 0) return std::nullopt;
  std::string folder = fmt::format("/proc/{}", container.pid);
  // The process is the container's if its cgroup is named after the container.
  if (read_file(folder + "/cgroup", 1U << 16U).value_or("").find(container.id) == std::string::npos)
    return std::nullopt;
  return folder;
}

Task<Result<StreamPtr>> dial_sandbox(ContainerFacts sandbox, std::uint16_t port, DialTarget target) {
  const FileDescriptor inside = network_namespace_of(sandbox);
  // From outside the sandbox's namespace, the loopback would be the host's.
  if (inside && target == DialTarget::loopback_first) {
    for (const char* loopback : {"127.0.0.1", "::1"}) {
      if (Result<StreamPtr> connection = co_await connect_tcp(loopback, port, inside.get()))
        co_return std::move(connection);
    }
  }
  if (sandbox.address.empty() && !inside && !sandbox.is_on_host_network)
    co_return fail(Code::failed, "the container has no address");
  co_return co_await connect_tcp(sandbox.address.empty() ? "127.0.0.1" : sandbox.address, port, inside.get());
}

}  // namespace drover
