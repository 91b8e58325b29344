#pragma once

#include <array>

#include "cluster/field_owners/field_owners.hpp"
#include "cluster/transaction.hpp"

namespace drover {

struct Caller;

enum class Outcome : std::uint8_t { created, configured, unchanged };
constexpr std::array<std::string_view, 3> names_of(Outcome /*unused*/) {
  return {"created", "configured", "unchanged"};
}

/// What became of a user's document. `object` is good until the transaction ends.
struct Admitted {
  const Object* object = nullptr;
  Outcome outcome = Outcome::created;
  std::vector<Cause> warnings;
};

enum class UnknownFields : std::uint8_t { refuse, warn, drop };

/// How a document is taken.
struct AdmissionOptions {
  /// For a custom kind.
  UnknownFields unknown = UnknownFields::refuse;
  /// Only the document's status counts.
  bool is_for_status = false;
  /// Who writes it. A new Job or Workload is recorded as theirs.
  const Caller* caller = nullptr;
  FieldManager manager;
};

/// These check a user's document and put it into the state. What only the server sets (a built-in kind's status, the
/// uid, times and generation) is not taken from the document. After an error, do not commit.
Result<Admitted> create_object(Transaction& transaction, const Kind& kind, json::object document,
                               const AdmissionOptions& options = {});
/// A `uid` or `resourceVersion` in the document must be that of `current`.
Result<Admitted> update_object(Transaction& transaction, const Object& current, json::object document,
                               const AdmissionOptions& options = {});
Result<Admitted> patch_object(Transaction& transaction, const Object& current, json::object patch);
/// A server-side apply, by the manager of `options`. `current` is null for an object that it is to create.
Result<Admitted> apply_as_manager(Transaction& transaction, const Kind& kind, const Object* current,
                                  json::object document, AdmissionOptions options);

/// Gives each value one place and one spelling before documents are merged: a Secret's `stringData` goes into `data`.
Result<> normalize(const Kind& kind, json::object& document);

/// The fault of an owner reference that leads nowhere.
inline constexpr std::string_view no_such_owner = "nothing that can own it has this kind, name and uid";

Failure not_found(const Kind& kind, std::string_view ns, std::string_view name);

}  // namespace drover
