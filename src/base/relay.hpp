#pragma once

#include "base/stream.hpp"

namespace drover {

/// Copies both ways until either stream ends or breaks.
Task<> splice(Stream& one, Stream& other);

/// The same stream, whose reads and writes fail with `error` once a task from `interruption` has ended.
/// `interruption` is destroyed after the stream, so it can keep alive what that needs.
StreamPtr interruptible(StreamPtr stream, std::function<Task<>()> interruption, Error error);

/// The same stream, which stays open when the result goes.
StreamPtr borrow(Stream& stream);

}  // namespace drover
