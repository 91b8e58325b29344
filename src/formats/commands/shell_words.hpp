#pragma once

#include "base/text.hpp"

namespace drover {

/// A line that a POSIX shell splits into just these words, with nothing expanded.
std::string shell_words(const Strings& words);

}  // namespace drover
