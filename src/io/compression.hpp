#pragma once

#include <string>
#include <string_view>

#include "base/result.hpp"

namespace drover {

/// In zlib's format.
std::string compress_bytes(std::string_view bytes);
/// Fails if the bytes are damaged, or stand for more than `limit`.
Result<std::string> decompress_bytes(std::string_view bytes, std::size_t limit);

}  // namespace drover
