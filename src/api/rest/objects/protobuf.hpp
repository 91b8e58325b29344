#pragma once

#include "base/json.hpp"

namespace drover {

inline constexpr std::string_view protobuf_type = "application/vnd.kubernetes.protobuf";

/// A Namespace, a Secret or a ConfigMap, which `kubectl create` sends in no other way.
Result<json::object> document_from_protobuf(std::string_view bytes);

}  // namespace drover
