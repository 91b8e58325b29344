#pragma once

#include "wire/usage.hpp"

namespace drover {

/// The sum of the series with this name and these labels, in a page of Prometheus' text format. An error repeats
/// nothing of the page.
Result<wire::Reading> read_prometheus(std::string_view page, std::string_view name, const NameMap<std::string>& labels);

}  // namespace drover
