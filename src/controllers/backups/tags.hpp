#pragma once

#include "model/names.hpp"

namespace drover {

/// The keys of a snapshot's tags, each written KEY=VALUE. Repositories hold them, so they must not change.
namespace backup_tags {
/// The cluster's lineage, which is its id until it is restored onto new hosts.
inline constexpr std::string_view cluster = "drover-cluster";
/// The Namespace's uid, so that a project does not inherit the backups of an earlier one of its name.
inline constexpr std::string_view namespace_uid = "namespace";
inline constexpr std::string_view volume_uid = "volume";
inline constexpr std::string_view consistency = "consistency";
inline constexpr std::string_view identity_slot = "seat";
inline constexpr std::string_view workload = "workload";
/// In base64, since a tag cannot hold a comma.
inline constexpr std::string_view image_path = "path";
inline constexpr std::string_view position = "position";

inline std::string of(std::string_view key, std::string_view value) { return fmt::format("{}={}", key, value); }
}  // namespace backup_tags

/// What restic files backups under, in the place of a host's name.
inline std::string backup_subject_of(std::string_view ns, std::string_view volume) { return qualified(ns, volume); }
inline constexpr std::string_view cluster_state_subject = "cluster";
inline constexpr const char* cluster_state_file = "state";

}  // namespace drover
