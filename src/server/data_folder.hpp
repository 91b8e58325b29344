#pragma once

#include "base/task.hpp"
#include "io/files.hpp"
#include "model/fields.hpp"

namespace drover {

/// Root's usual data folder.
inline constexpr const char* system_data_folder = "/var/lib/drover";

enum class DataFile : std::uint8_t {
  store,
  store_kind,
  socket,
  docker_socket,
  lock,
  cluster_key,
  node_name,
  node_key,
  engine,
  machine,
  membership,
  assignments,
  directory,
  images,
  logs,
  server_key,
  peers,
  etcd,
  restic_cache,
  native_runtime
};
constexpr std::array<std::string_view, 20> names_of(DataFile /*unused*/) {
  return {"drover.db",       "store-kind",  "drover.sock", "docker.sock",  "lock",
          "cluster.key",     "node-name",   "node.key",    "node-engine",  "node-machine",
          "membership.json", "assignments", "directory",   "images",       "logs",
          "server.key",      "peers.json",  "etcd",        "restic-cache", "runtime"};
}

/// The folder of a server or of a joined node, which one process at a time may have open.
class DataFolder {
 public:
  /// `user` is the command that opens it. With no `path`, it is the usual one.
  static Result<DataFolder> open(std::string path, std::string_view user);
  /// The same, after asking a `drover join` that has it to end.
  static Task<Result<DataFolder>> take_from_agent(std::string path);

  /// Whether an agent has joined from the folder, and no server has ever used it.
  static bool is_of_joined_node(const std::string& path);

  /// The same however it was written.
  std::string absolute_path() const;
  std::string path_of(DataFile file) const { return qualified_path(path_, file); }
  static std::string qualified_path(std::string_view folder, DataFile file) {
    return fmt::format("{}/{}", folder, name_of(file));
  }
  /// Without the space around it. Empty if the file is missing.
  Result<std::string> read(DataFile file) const;
  Result<> write(DataFile file, std::string_view line) const;

  /// The name that the node was first given, since its containers carry it. `asked` may be empty.
  Result<std::string> node_name(const std::string& asked) const;
  Result<std::string> node_key() const;

 private:
  DataFolder(std::string path, FileDescriptor lock) : path_(std::move(path)), lock_(std::move(lock)) {}

  std::string path_;
  FileDescriptor lock_;
};

/// Where a server or a node keeps its state unless it is told otherwise.
std::string usual_data_folder();
/// The address of the server on this host.
std::string local_server();

}  // namespace drover
