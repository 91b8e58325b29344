#pragma once

#include "base/json.hpp"

namespace drover {

inline constexpr std::string_view protobuf_type = "application/vnd.kubernetes.protobuf";

/// A Namespace, a Secret, a ConfigMap, a Lease, an Event or DeleteOptions, which Go's clients send in no other way.
Result<json::object> document_from_protobuf(std::string_view bytes);

}  // namespace drover
