#pragma once

#include <cstdint>
#include <string>

namespace drover {

/// A size for people to read, such as `1.4 GiB`.
std::string format_bytes(std::int64_t bytes);

}  // namespace drover
