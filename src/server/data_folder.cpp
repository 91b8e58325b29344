#include "server/data_folder.hpp"

#include <unistd.h>

#include <csignal>
#include <filesystem>

#include "base/waiting.hpp"
#include "io/certificates.hpp"
#include "io/process.hpp"

namespace drover {
namespace {

constexpr std::size_t longest_setting = 1U << 16U;

}  // namespace

std::string usual_data_folder() {
  const std::optional<std::string> home = environment_variable("HOME");
  return ::geteuid() == 0 || !home ? system_data_folder : *home + "/.local/share/drover";
}

std::string local_server() {
  const std::string folder =
      exists(usual_data_folder()) || !exists(system_data_folder) ? usual_data_folder() : system_data_folder;
  return fmt::format("unix://{}/{}", folder, name_of(DataFile::socket));
}

Result<DataFolder> DataFolder::open(std::string path, std::string_view user) {
  if (path.empty()) path = usual_data_folder();
  TRY(make_private_folder(path));
  const std::string lock_path = qualified_path(path, DataFile::lock);
  Result<FileDescriptor> lock = lock_file(lock_path, user);
  if (!lock && lock.error().code == Code::conflict) {
    const std::string holder(trim(read_file(lock_path, longest_setting).value_or("process")));
    if (holder == "agent" && user == "server")
      return fail(Code::conflict,
                  "another agent is using {}; to make its node a server, stop it first, which stops no container: "
                  "systemctl disable --now drover-agent",
                  path);
    return fail(Code::conflict, "another {} is using {}", holder, path);
  }
  if (!lock) return Failure(lock.error());
  return DataFolder(std::filesystem::absolute(path), std::move(*lock));
}

bool DataFolder::is_of_joined_node(const std::string& path) {
  return exists(qualified_path(path, DataFile::membership)) && !exists(qualified_path(path, DataFile::store_kind));
}

Task<Result<DataFolder>> DataFolder::take_from_agent(std::string path) {
  if (path.empty()) path = usual_data_folder();
  if (!exists(qualified_path(path, DataFile::node_name)))
    co_return fail(Code::not_found, "{} is not the folder of a node; name that with --data", path);
  const std::string lock_path = qualified_path(path, DataFile::lock);
  const std::optional<int> holder = lock_holder(lock_path);
  if (holder && trim(read_file(lock_path, longest_setting).value_or("")) == "agent" && ::kill(*holder, SIGTERM) == 0) {
    for (int tries = 0; tries < 500 && lock_holder(lock_path); ++tries) co_await sleep(20ms);
  }
  co_return open(path, "drover node leave");
}

std::string DataFolder::absolute_path() const {
  std::error_code unreadable;
  return std::filesystem::canonical(path_, unreadable);
}

Result<std::string> DataFolder::read(DataFile file) const {
  if (!exists(path_of(file))) return "";
  TRY_LET(text, read_file(path_of(file), longest_setting));
  return std::string(trim(text));
}

Result<> DataFolder::write(DataFile file, std::string_view line) const {
  if (read(file) == std::string(trim(line))) return {};
  return write_private_file(path_of(file), fmt::format("{}\n", trim(line)));
}

Result<std::string> DataFolder::node_name(const std::string& asked) const {
  if (!exists(path_of(DataFile::node_name))) {
    const std::string name = asked.empty() ? lowercase(host_name()) : asked;
    if (const FieldError objection = check_name(name))
      return fail(Code::bad_request, "{}; choose one with --name", *objection);
    TRY(write(DataFile::node_name, name));
  }
  TRY_LET(kept, read(DataFile::node_name));
  if (const FieldError objection = check_name(kept))
    return fail(Code::failed, "{}: {}", path_of(DataFile::node_name), *objection);
  if (!asked.empty() && asked != kept)
    return fail(Code::bad_request, "--name: the node of {} is called {}, and its containers carry that name", path_,
                kept);
  return kept;
}

Result<std::string> DataFolder::node_key() const {
  if (!exists(path_of(DataFile::node_key))) TRY(write(DataFile::node_key, make_private_key()));
  TRY_LET(key, read(DataFile::node_key));
  if (const Result<std::string> usable = public_key_of(key); !usable)
    return fail(Code::failed, "{}: {}", path_of(DataFile::node_key), usable.error().message);
  return key;
}

}  // namespace drover
