#pragma once

#include <string>

#include "base/text.hpp"

namespace drover {

/// One record as RFC 4180 quotes it, without its line ending. A cell that a spreadsheet would take for a formula gets a
/// leading apostrophe, and control characters are escaped, so users' text stays text.
std::string csv_record(const Strings& cells);

}  // namespace drover
