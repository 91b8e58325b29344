#include "cli/daemon/runtime_choice.hpp"

#include <unistd.h>

#include <filesystem>

#include "io/child.hpp"
#include "io/files.hpp"
#include "io/process.hpp"
#include "io/socket.hpp"

namespace drover {
namespace {

constexpr std::string_view native_scheme = "native://";
constexpr const char* usual_engine_socket = "/var/run/docker.sock";

/// The first flag that only a node with Docker takes, or nothing.
std::string_view flag_for_docker(const NodeOptions& options) {
  if (!options.docker.empty()) return "--docker";
  if (options.uses_engine_networking) return "--engine-networking";
  // The native runtime has no network but the cluster's.
  return options.no_routing ? "--no-routing" : "";
}

std::string_view flag_for_native(const NodeOptions& options) {
  if (!options.runtime_data.empty()) return "--runtime-data";
  return options.insecure_registries.empty() ? "" : "--insecure-registry";
}

bool shows_sign_of_docker() {
  return environment_variable("DOCKER_HOST") || exists(usual_engine_socket) || has_program("dockerd");
}

bool wants_native(const NodeOptions& options, std::string_view stored) {
  if (!options.runtime.empty()) return options.runtime == "native";
  if (!flag_for_docker(options).empty()) return false;
  if (!flag_for_native(options).empty()) return true;
  return stored.empty() ? ::geteuid() == 0 && !shows_sign_of_docker() : stored.starts_with(native_scheme);
}

}  // namespace

Result<> check_runtime_flags(const NodeOptions& options) {
  const std::string_view for_docker = options.runtime == "docker" ? "--runtime docker" : flag_for_docker(options);
  const std::string_view for_native = options.runtime == "native" ? "--runtime native" : flag_for_native(options);
  if (!for_native.empty() && !for_docker.empty())
    return fail(Code::bad_request, "{} is for a node with Docker, and {} for one without", for_docker, for_native);
  if (!options.docker.empty()) TRY(socket_path_of(options.docker));
  for (const std::string& registry : options.insecure_registries) {
    if (registry.find_first_of("/ ") != std::string::npos)
      return fail(Code::bad_request, "--insecure-registry: write {} as HOST or HOST:PORT", quote(registry));
  }
  return {};
}

Result<RuntimeChoice> RuntimeChoice::from(const NodeOptions& options, std::string_view stored) {
  TRY(check_runtime_flags(options));
  if (!wants_native(options, stored)) {
    const std::string usual =
        environment_variable("DOCKER_HOST").value_or(fmt::format("unix://{}", usual_engine_socket));
    TRY_LET(socket, socket_path_of(options.docker.empty() ? usual : options.docker));
    return RuntimeChoice{false, socket};
  }
  if (options.runtime_data.empty()) return parse(stored.starts_with(native_scheme) ? stored : native_scheme);
  return RuntimeChoice{true, (std::filesystem::absolute(options.runtime_data) / "").lexically_normal().parent_path()};
}

Result<RuntimeChoice> RuntimeChoice::parse(std::string_view url) {
  if (url.starts_with(native_scheme)) return RuntimeChoice{true, std::string(url.substr(native_scheme.size()))};
  TRY_LET(socket, socket_path_of(std::string(url)));
  return RuntimeChoice{false, socket};
}

std::string RuntimeChoice::url() const { return fmt::format("{}{}", is_native ? native_scheme : "unix://", path); }

std::string RuntimeChoice::title() const {
  if (!is_native) return "Docker";
  return path.empty() ? "the native runtime" : "the native runtime in " + path;
}

}  // namespace drover
