#include "server/cluster_key.hpp"

#include "base/encoding.hpp"
#include "base/key_pair.hpp"
#include "base/log.hpp"
#include "controllers/servers/rotation.hpp"

namespace drover {
namespace {

Result<std::string> cluster_key_in(const std::string& path) {
  if (!exists(path)) {
    TRY_LET(draft, DraftFile::begin(path));
    TRY(draft.append(to_base64(secure_bytes(cluster_key_size)) + "\n"));
    TRY(draft.finish(DraftFile::IfPresent::keep));
  }
  TRY_LET(text, read_file(path, 1U << 16U));
  std::string key = from_base64(text).value_or("");
  if (key.size() != cluster_key_size)
    return fail(Code::failed, "{} is not a cluster key, which is {} bytes in base64", path, cluster_key_size);
  return key;
}

Result<std::string> private_key_in(const DataFolder& folder) {
  if (!exists(folder.path_of(DataFile::server_key))) TRY(folder.write(DataFile::server_key, make_curve25519_key()));
  TRY_LET(key, folder.read(DataFile::server_key));
  if (!is_curve25519_key(key)) return fail(Code::failed, "{} is not a key", folder.path_of(DataFile::server_key));
  return key;
}

}  // namespace

Result<ClusterKey> ClusterKey::open(std::string path, const DataFolder& folder) {
  TRY_LET(current, cluster_key_in(path));
  TRY_LET(private_key, private_key_in(folder));
  ClusterKey key;
  key.path_ = std::move(path);
  key.current_ = current;
  key.stored_id_ = cluster_key_id(current);
  key.private_key_ = private_key;
  key.public_key_ = curve25519_public_key(private_key);
  return key;
}

Result<> ClusterKey::write(const std::string& path, std::string_view key) {
  return write_private_file(path, to_base64(key) + "\n");
}

Result<std::string> ClusterKey::public_key_in(const DataFolder& folder) {
  return private_key_in(folder).map(curve25519_public_key);
}

Result<std::string> ClusterKey::take_from(std::string_view ring) {
  TRY_LET(key, open_key_ring(ring, private_key_, current_));
  current_ = key;
  // The ring stays in the store, so the next start gets the key in the same way.
  if (const Result<> written = write(path_, key); !written) {
    log::warning("the cluster key has been rotated, but {}", written.error().message);
  } else {
    stored_id_ = cluster_key_id(key);
    log::info("the cluster key has been rotated, and {} has the new one", path_);
  }
  return key;
}

}  // namespace drover
