#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "base/stream.hpp"
#include "io/event_loop.hpp"
#include "io/files.hpp"

namespace drover {

/// Wraps, and takes ownership of, a connected non-blocking socket.
StreamPtr socket_stream(Loop& loop, int fd);

/// A stream, and its other end for a thread or a child to use.
Result<std::pair<StreamPtr, FileDescriptor>> socket_pair(Loop& loop);

Task<Result<StreamPtr>> connect_unix(std::string path);
/// `address` is a number, not a name. With `network_namespace`, an open descriptor, it is dialled from inside that.
Task<Result<StreamPtr>> connect_tcp(std::string address, std::uint16_t port, int network_namespace = -1);

/// The id of the process that has made the Unix socket.
Result<int> listener_pid(const std::string& path);

/// The path in a `unix:///path` address.
Result<std::string> socket_path_of(std::string_view url);

class Listener {
 public:
  /// A Unix socket that only its owner can use. It takes the place of one left behind, and is removed at the end.
  static Result<std::unique_ptr<Listener>> open(Loop& loop, const std::string& path);
  /// `address` is a number. With the port 0 the system chooses one. A port that is taken is a `conflict`.
  static Result<std::unique_ptr<Listener>> open_tcp(Loop& loop, const std::string& address, std::uint16_t port);

  Listener(Loop& loop, int fd, std::string path) : loop_(loop), socket_(loop, fd), path_(std::move(path)) {}
  ~Listener();

  Task<Result<StreamPtr>> accept();
  std::uint16_t port() const;

  /// Gives each connection to `serve`, side by side, until it is cancelled.
  Task<> serve_each(std::function<Task<>(StreamPtr)> serve);

 private:
  Loop& loop_;
  Pollable socket_;
  std::string path_;
};

}  // namespace drover
