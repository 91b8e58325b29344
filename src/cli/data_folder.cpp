#include "cli/data_folder.hpp"

#include <filesystem>

#include "base/encoding.hpp"
#include "base/random.hpp"
#include "cluster/records.hpp"
#include "io/process.hpp"

namespace drover {
namespace {

constexpr std::size_t longest_setting = 1024;

}  // namespace

Result<DataFolder> DataFolder::open(const std::string& path) {
  TRY(make_private_folder(path));
  Result<FileDescriptor> lock = lock_file(path + "/lock");
  if (!lock && lock.error().code == Code::conflict) return fail(Code::conflict, "another server is using {}", path);
  if (!lock) return Failure(lock.error());
  return DataFolder(std::filesystem::absolute(path), std::move(*lock));
}

Result<std::string> DataFolder::cluster_key() const {
  const std::string path = path_ + "/cluster.key";
  if (!exists(path)) {
    if (exists(store_path()))
      return fail(Code::failed, "{} is missing, and the store does not open without it; put it back from a copy", path);
    TRY(write_private_file(path, to_base64(secure_bytes(cluster_key_size)) + "\n"));
  }
  TRY_LET(text, read_file(path, longest_setting));
  std::string key = from_base64(text).value_or("");
  if (key.size() != cluster_key_size)
    return fail(Code::failed, "{} is not a cluster key, which is {} bytes in base64", path, cluster_key_size);
  return key;
}

Result<std::string> DataFolder::node_name(const std::string& asked) const {
  const std::string path = path_ + "/node-name";
  if (!exists(path)) {
    const std::string name = asked.empty() ? lowercase(host_name()) : asked;
    if (const Objection objection = check_name(name))
      return fail(Code::bad_request, "{}; choose one with --name", *objection);
    TRY(write_private_file(path, name + "\n"));
  }
  TRY_LET(text, read_file(path, longest_setting));
  std::string kept(trim(text));
  if (const Objection objection = check_name(kept)) return fail(Code::failed, "{}: {}", path, *objection);
  if (!asked.empty() && asked != kept)
    return fail(Code::bad_request, "--name: the node of {} is called {}, and its containers carry that name", path_,
                kept);
  return kept;
}

}  // namespace drover
