#pragma once

#include <string>

#include "base/sealing.hpp"
#include "model/kinds.hpp"
#include "store/store.hpp"

namespace drover {

inline constexpr std::size_t cluster_key_size = sealing_key_size;
/// Holds the cluster's Identity, sealed, so that a wrong key shows at once and not at the first Secret.
inline constexpr std::string_view identity_key = "cluster";
/// Holds the cluster key as it was last rotated, sealed for each server.
inline constexpr std::string_view key_ring_key = "keyring";

/// Turns objects into the store's records and back. A key is `group/plural/namespace/name`, and a value is the
/// object's JSON. One that holds secrets is sealed with the cluster key, and bound to its own key.
class RecordCodec {
 public:
  explicit RecordCodec(std::string cluster_key) : cluster_key_(std::move(cluster_key)) {}
  const std::string& cluster_key() const { return cluster_key_; }

  static std::string key_of(const Object& object);
  /// The kind, which is null if it is none of these, the namespace and the name.
  static std::tuple<const Kind*, std::string_view, std::string_view> parse_key(std::string_view key,
                                                                               const Kinds& kinds);
  static bool is_sealed(std::string_view key) {
    return key == identity_key || key.starts_with("/secrets/") || key.starts_with("drover.dev/pins/") ||
           key.starts_with("drover.dev/uploadparts/") || key.starts_with("drover.dev/identityproviders/");
  }

  Record record_of(const Object& object) const;
  /// Null if the record is of none of these kinds.
  Result<ObjectPtr> object_of(const Record& record, const Kinds& kinds) const;

  std::string seal(std::string_view key, std::string_view plain) const {
    return drover::seal(cluster_key_, key, plain);
  }
  Result<std::string> unseal(const Record& record) const;

 private:
  std::string cluster_key_;
};

}  // namespace drover
