#pragma once

#include "agent/runtime/native/context.hpp"
#include "io/files.hpp"

namespace drover {

/// The name of the layer's folder. It is short, since the paths of all an image's layers must fit in a page.
std::string layer_name(std::string_view digest);

/// Unpacks `draft`/blob, checks that it is the layer with this digest, and durably makes the draft that layer's folder.
/// It blocks.
Result<> finish_layer(const NativeFolders& folders, const std::string& draft, const std::string& digest);

bool has_layer(const NativeFolders& folders, std::string_view digest);
/// The bytes in its files.
std::int64_t size_of_layer(const NativeFolders& folders, std::string_view digest);

/// As the kernel names it, such as `x86_64`.
std::string host_architecture();
/// The entry of an index that suits this host best.
Result<json::object> manifest_for_host(Peek manifests);

}  // namespace drover
