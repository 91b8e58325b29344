#pragma once

#include "base/stream.hpp"

namespace drover {

/// Copies both ways until `service` has no more to say, or `client` breaks. A client that only finishes writing is
/// still sent the rest.
Task<> splice(Stream& client, Stream& service);

/// What `produce` writes, until that ends. Its error is the stream's. Destroying the stream cancels it.
StreamPtr produced_by(Loop& loop, std::function<Task<Result<>>(Stream&)> produce);

/// The same stream, whose reads and writes fail with `error` once a task from `interruption` has ended.
/// `interruption` is destroyed after the stream, so it can keep alive what that needs.
StreamPtr interruptible(StreamPtr stream, std::function<Task<>()> interruption, Error error);

/// The same stream, which stays open when the result goes.
StreamPtr borrow(Stream& stream);

}  // namespace drover
