#pragma once

#include "cluster/admission.hpp"
#include "model/definition.hpp"

namespace drover {

/// Prunes a custom kind's document, gives it its defaults, and checks it by the schema of the version that it says. It
/// then says the stored version. `current` is null for a new object. An error is for unknown fields alone.
Result<> conform(const Kind& kind, json::object& document, const Object* current, UnknownFields unknown,
                 ValidationErrors& faults);

/// For a definition that is about to be stored. `current` is null for a new one.
void check_definition_fits(const Transaction& transaction, const Definition& next, const Definition* current,
                           ValidationErrors& faults);
/// For one that has been changed: gives its objects the defaults that they lack.
void spread_defaults(Transaction& transaction, const Definition& definition);

/// Only kinds whose deletion nothing else waits on, or sets off, can be held back.
bool takes_finalizers(const Kind& kind);

}  // namespace drover
