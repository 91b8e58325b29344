#pragma once

#include "cluster/access/access.hpp"
#include "cluster/admission.hpp"

// Keeps `metadata.byProject`, by which the rules of state/tenancy.hpp and cluster/access/outbound.hpp know a project's
// objects.

namespace drover {

enum class Author : std::uint8_t { admin, project };

inline Author author_of(const Object& object) { return object.meta.by_project ? Author::project : Author::admin; }
inline Author author_of(const Caller& caller) { return caller.is_project() ? Author::project : Author::admin; }

/// For a change to a part of the object. An admin's leaves the mark as it is, since the rest may be a project's.
/// Gives the object as it is now.
const Object* note_change_by(Transaction& transaction, Author author, const Object& object);

/// For an object that `document` has just been applied to. An admin takes a project's object over if nothing but the
/// count is left of what the project wrote.
void note_applied_by(Transaction& transaction, Author author, const json::object& document, Admitted& admitted);

}  // namespace drover
