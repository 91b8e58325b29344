#pragma once

#include "formats/conversion.hpp"

namespace drover {

/// Reads files and folders of any format into the Conversion, where `-` is standard input.
/// Gives a claim for each path, by a document's `source`. One with no name is to be no Stack.
/// An error has a cause for each fault, which starts with its place.
Result<std::vector<StackRequest>> read_sources(Conversion& conversion, const Strings& paths);

/// For documents of Drover and Kubernetes that have been parsed.
void read_manifests(Conversion& conversion, const std::vector<YamlNode::Ptr>& documents);

/// Does without a server what can be: checks each document by itself, and tells the Diagnostics.
void check_documents(Conversion& conversion);

}  // namespace drover
