#pragma once

#include "base/json.hpp"
#include "model/faults.hpp"

namespace drover {

// A custom kind's structural schema, in OpenAPI 3, at work on a document. None of these looks into `metadata`.

/// Removes what the schema does not know, and gives those paths. A null that it does not allow goes too.
Strings prune_to(Peek schema, json::value& document);
void fill_defaults(Peek schema, json::value& document);
/// Validates a document. A value that is unchanged from `before` passes, so that a stricter schema does not freeze an
/// object.
void check_against(Peek schema, const json::value& document, const json::value* before, ValidationErrors& faults);

/// Validates the schema itself.
void check_schema(const json::object& schema, ValidationErrors& faults);

}  // namespace drover
