#pragma once

#include "cluster/access/access.hpp"
#include "cluster/admission.hpp"

namespace drover {

/// The annotation that remembers which fields the last apply gave. It holds no values, since they may be secret.
inline constexpr std::string_view applied_fields_annotation = "drover.dev/applied-fields";

/// Makes each object say what its document says. Of the rest, it removes what the last apply said and keeps what
/// others have set. Mappings are merged and lists are replaced whole.
/// The result is in the order of the documents. An error has a cause for each fault of each document.
Result<std::vector<Admitted>> apply_documents(Transaction& transaction, std::vector<json::object> documents,
                                              std::string_view usual_namespace, const Caller& caller = {});

}  // namespace drover
