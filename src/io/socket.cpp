#include "io/socket.hpp"

#include <fcntl.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sched.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <filesystem>

#include "base/log.hpp"
#include "io/files.hpp"

namespace drover {
namespace {

constexpr int socket_type = SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC;

Failure connection_failure(std::string_view action) {
  Failure failure = system_failure(action);
  failure.value().code = Code::unavailable;
  return failure;
}

class SocketStream final : public Stream {
 public:
  SocketStream(Loop& loop, int fd) : socket_(loop, fd) {}

  Task<Result<std::string>> read() override {
    // A peer that always has more must not keep the loop to itself.
    co_await yield();
    while (true) {
      thread_local std::array<char, 65536> buffer;
      const ssize_t count = ::recv(socket_.fd(), buffer.data(), buffer.size(), 0);
      if (count >= 0) co_return std::string(buffer.data(), count);
      if (errno != EAGAIN) co_return connection_failure("the connection broke");
      co_await socket_.wait(Pollable::For::reading);
    }
  }

  Task<Result<>> write(std::string_view bytes) override {
    while (!bytes.empty()) {
      const ssize_t count = ::send(socket_.fd(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
      if (count >= 0) {
        bytes.remove_prefix(count);
      } else if (errno == EAGAIN) {
        co_await socket_.wait(Pollable::For::writing);
      } else {
        co_return connection_failure("the connection broke");
      }
    }
    co_return {};
  }

  void finish_writing() override { ::shutdown(socket_.fd(), SHUT_WR); }

  Task<Result<>> connect(const sockaddr* address, socklen_t size, std::string_view name) {
    while (::connect(socket_.fd(), address, size) != 0 && errno != EISCONN) {
      if (errno == EINPROGRESS || errno == EALREADY) {
        co_await socket_.wait(Pollable::For::writing);
      } else if (errno == EAGAIN) {
        // A Unix socket's queue is full, and there is nothing to wait on for that.
        co_await sleep(10ms);
      } else {
        co_return connection_failure(fmt::format("cannot connect to {}", name));
      }
    }
    co_return {};
  }

 private:
  Pollable socket_;
};

/// A socket's address has room for about 100 bytes, so a longer path goes through a descriptor of its folder.
class UnixAddress {
 public:
  explicit UnixAddress(const std::filesystem::path& path)
      : folder_(path.native().size() < sizeof(address_.sun_path)
                    ? -1
                    : ::open(path.parent_path().c_str(), O_PATH | O_CLOEXEC)) {
    const std::string text =
        folder_ ? fmt::format("/proc/self/fd/{}/{}", folder_.get(), path.filename().native()) : path.native();
    text.copy(address_.sun_path, sizeof(address_.sun_path) - 1);
  }
  const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&address_); }

 private:
  sockaddr_un address_{AF_UNIX};
  FileDescriptor folder_;
};

/// Small messages go at once, and a peer that has vanished is noticed within a minute. Accepted sockets inherit this.
void tune_tcp(int fd) {
  const auto set = [fd](int level, int option, int value) { ::setsockopt(fd, level, option, &value, sizeof(value)); };
  set(IPPROTO_TCP, TCP_NODELAY, 1);
  set(SOL_SOCKET, SO_REUSEADDR, 1);
  set(SOL_SOCKET, SO_KEEPALIVE, 1);
  set(IPPROTO_TCP, TCP_KEEPIDLE, 30);
  set(IPPROTO_TCP, TCP_KEEPINTVL, 10);
  set(IPPROTO_TCP, TCP_KEEPCNT, 3);
}

using TcpAddress = std::unique_ptr<addrinfo, void (*)(addrinfo*)>;

Result<TcpAddress> tcp_address(const std::string& address, std::uint16_t port) {
  const addrinfo hints{.ai_flags = AI_NUMERICHOST | AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (::getaddrinfo(address.c_str(), std::to_string(port).c_str(), &hints, &found) != 0)
    return fail(Code::bad_request, "{} is not an IP address", quote(address));
  return TcpAddress(found, ::freeaddrinfo);
}

/// A socket stays in the namespace where it was made, so the thread only needs to be there for that one call.
Result<int> make_socket(int family, int network_namespace) {
  const FileDescriptor home(network_namespace < 0 ? -1 : ::open("/proc/thread-self/ns/net", O_RDONLY | O_CLOEXEC));
  if (network_namespace >= 0 && (!home || ::setns(network_namespace, CLONE_NEWNET) != 0)) {
    return system_failure("cannot enter the container's network");
  }
  const int fd = ::socket(family, socket_type, 0);
  const Result<int> made = fd < 0 ? Result<int>(system_failure("cannot make a socket")) : fd;
  if (made && family != AF_UNIX) tune_tcp(fd);
  if (home) ensure(::setns(home.get(), CLONE_NEWNET) == 0);
  return made;
}

Task<Result<StreamPtr>> dial(const sockaddr* address, socklen_t size, std::string_view name, int network_namespace) {
  CO_TRY_LET(fd, make_socket(address->sa_family, network_namespace));
  auto stream = std::make_unique<SocketStream>(co_await CurrentLoop(), fd);
  CO_TRY(co_await stream->connect(address, size, name));
  co_return std::move(stream);
}

}  // namespace

StreamPtr socket_stream(Loop& loop, int fd) { return std::make_unique<SocketStream>(loop, fd); }

Result<std::pair<StreamPtr, FileDescriptor>> socket_pair(Loop& loop) {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, socket_type, 0, ends.data()) != 0) return system_failure("cannot make a socket");
  return std::pair(socket_stream(loop, ends[0]), FileDescriptor(ends[1]));
}

Task<Result<StreamPtr>> connect_unix(std::string path) {
  const UnixAddress address(path);
  co_return co_await dial(address.get(), sizeof(sockaddr_un), path, -1);
}

Task<Result<StreamPtr>> connect_tcp(std::string address, std::uint16_t port, int network_namespace) {
  CO_TRY_LET(found, tcp_address(address, port));
  co_return co_await dial(found->ai_addr, found->ai_addrlen, fmt::format("{}:{}", address, port), network_namespace);
}

Result<int> listener_pid(const std::string& path) {
  const UnixAddress address(path);
  const FileDescriptor connection(::socket(AF_UNIX, socket_type, 0));
  ucred listener{};
  socklen_t size = sizeof(listener);
  if (!connection || ::connect(connection.get(), address.get(), sizeof(sockaddr_un)) != 0 ||
      ::getsockopt(connection.get(), SOL_SOCKET, SO_PEERCRED, &listener, &size) != 0)
    return connection_failure("cannot ask who listens on " + path);
  return listener.pid;
}

Result<std::string> socket_path_of(std::string_view url) {
  constexpr std::string_view scheme = "unix://";
  if (url.starts_with(scheme) && url.size() > scheme.size()) return std::string(url.substr(scheme.size()));
  return fail(Code::bad_request, "{} is not a socket's address; write one like unix:///path/to/name.sock", quote(url));
}

Result<std::unique_ptr<Listener>> Listener::open(Loop& loop, const std::string& path) {
  TRY_LET(fd, make_socket(AF_UNIX, -1));
  auto listener = std::make_unique<Listener>(loop, fd, path);
  ::unlink(path.c_str());
  // Nobody can connect before listen(), so the mode is right from the first connection.
  if (::bind(fd, UnixAddress(path).get(), sizeof(sockaddr_un)) != 0 || ::chmod(path.c_str(), 0600) != 0 ||
      ::listen(fd, SOMAXCONN) != 0) {
    return system_failure("cannot listen on " + path);
  }
  return listener;
}

Result<std::unique_ptr<Listener>> Listener::open_tcp(Loop& loop, const std::string& address, std::uint16_t port) {
  TRY_LET(found, tcp_address(address, port));
  TRY_LET(fd, make_socket(found->ai_family, -1));
  auto listener = std::make_unique<Listener>(loop, fd, "");
  if (::bind(fd, found->ai_addr, found->ai_addrlen) == 0 && ::listen(fd, SOMAXCONN) == 0) return listener;
  const bool is_taken = errno == EADDRINUSE;
  Failure failure = system_failure(fmt::format("cannot listen on port {} of {}", port, address));
  if (is_taken) failure.value().code = Code::conflict;
  return failure;
}

Listener::~Listener() {
  if (!path_.empty()) ::unlink(path_.c_str());
}

std::uint16_t Listener::port() const {
  // The port is at the same place in both families' addresses.
  sockaddr_in6 address{};
  socklen_t size = sizeof(address);
  ::getsockname(socket_.fd(), reinterpret_cast<sockaddr*>(&address), &size);
  return ntohs(address.sin6_port);
}

Task<> Listener::serve_each(std::function<Task<>(StreamPtr)> serve) {
  Scope connections(loop_);
  while (true) {
    Result<StreamPtr> connection = co_await accept();
    if (connection) {
      connections.spawn(serve(std::move(*connection)));
    } else {
      log::warning("{}", connection.error().message);
      co_await sleep(1s);
    }
  }
}

Task<Result<StreamPtr>> Listener::accept() {
  while (true) {
    const int fd = ::accept4(socket_.fd(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (fd >= 0) co_return socket_stream(loop_, fd);
    if (errno != EAGAIN) co_return connection_failure("cannot accept a connection");
    co_await socket_.wait(Pollable::For::reading);
  }
}

}  // namespace drover
