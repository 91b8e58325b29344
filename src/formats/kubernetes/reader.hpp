#pragma once

#include "formats/conversion.hpp"

namespace drover::kubernetes {

/// Whether a document is Kubernetes', and not one that Drover reads as it is.
bool is_foreign(const YamlNode& document, const Kinds& kinds);
/// Whether it is of a kind that both have: a Namespace, a Secret or a ConfigMap.
bool is_shared(const YamlNode& document);

struct SourceDocument {
  YamlNode::Ptr document;
  std::size_t source = 0;
};
void convert(Conversion& conversion, const std::vector<SourceDocument>& all);

/// Drover's priority for a PriorityClass's value. Their orders are opposite, and 0 there is the default here.
std::int64_t priority_for(std::int64_t value);
/// The least value that gives the priority.
std::int64_t value_for(std::int64_t priority);

}  // namespace drover::kubernetes
