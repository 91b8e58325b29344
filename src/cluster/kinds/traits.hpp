#pragma once

#include <cstdint>
#include <string_view>

#include "model/object.hpp"

namespace drover {

enum class Readers : std::uint8_t {
  /// Admins, and the viewers and projects whose tokens cover the object's namespace.
  namespace_members,
  namespace_members_but_viewers,
  /// Every token for reading or writing, even one that is bound to a namespace.
  everyone,
  admins,
};

enum class SpecChanges : std::uint8_t { by_users, by_drover, never };
enum class Owners : std::uint8_t { set_by_users, set_by_drover, none };

/// The rules of a kind that need no code. The defaults are those of a plain object that users write.
struct KindTraits {
  bool is_user_made = true;
  SpecChanges spec_changes = SpecChanges::by_users;
  Owners owners = Owners::set_by_users;
  /// In bytes of JSON.
  std::size_t largest_size = largest_object;

  Readers readers = Readers::namespace_members;
  /// Only admins write a kind that is in no namespace, whatever this says.
  bool is_written_only_by_admins = false;
  /// The kind has terms or URLs, or such objects are made from it, so it keeps `metadata.byProject`.
  bool records_author = false;
  /// A project may apply the object unchanged, though only an admin could have written it.
  bool may_be_restated = false;

  /// If set, `apply` refuses the kind with these words.
  std::string_view apply_refusal;
  /// `apply` takes the kind before the rest, since other documents rely on it.
  bool is_applied_first = false;
  /// A change to it may alter the checks of objects in any namespace.
  bool affects_all_namespaces = false;
  /// Creating one cannot be prepared on a snapshot.
  bool is_created_in_place = false;

  /// Only a kind whose deletion nothing else waits on, or sets off, can be held back by finalizers.
  bool takes_finalizers = false;
  /// A deletion may ask to destroy its data.
  bool has_data = false;
  /// A deletion with `orphan` first takes the object off the owners of its dependents.
  bool orphans_dependents = true;
  /// The request that deletes it goes on after the first slice. For other kinds the control loop does.
  bool is_deleted_in_slices = false;

  /// The kind's table begins with the name, and has the age before the wide columns.
  bool shows_name_and_age = true;
};

}  // namespace drover
