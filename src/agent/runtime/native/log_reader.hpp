#pragma once

#include <functional>

#include "agent/runtime/native/container.hpp"
#include "base/stream.hpp"
#include "wire/messages.hpp"

namespace drover {

/// What is to be sent for one line. `line` has its newline, unless the process never wrote that.
using LogFormat = std::function<std::string(std::string_view stamp, bool is_error, std::string_view line)>;

/// Writes the lines that the options select, but for `until`. To follow, it goes on while `is_running`.
Task<Result<>> read_log(LogFiles files, wire::LogOptions options, std::function<bool()> is_running, LogFormat format,
                        Stream& sink);

/// The same for a container, as a stream. It follows the present run only.
StreamPtr log_stream(Loop& loop, NativeContainerPtr container, wire::LogOptions options, LogFormat format);

}  // namespace drover
