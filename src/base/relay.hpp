#pragma once

#include "base/stream.hpp"

namespace drover {

/// Copies both ways until `service` has no more to say, or `client` breaks. A client that only finishes writing is
/// still sent the rest.
Task<> splice(Stream& client, Stream& service);

/// A stream of what `produce` writes. The producer's error becomes the stream's, and destroying the stream cancels the
/// producer.
StreamPtr produced_by(Loop& loop, std::function<Task<Result<>>(Stream&)> produce);

/// Wraps `stream`, so that its reads and writes fail with `error` once a task from `interruption` has ended.
/// `interruption` is destroyed after the stream, so it can keep alive what the stream needs.
StreamPtr interruptible(StreamPtr stream, std::function<Task<>()> interruption, Error error);

/// A non-owning wrapper: `stream` stays open when the wrapper is destroyed.
StreamPtr borrow(Stream& stream);

}  // namespace drover
