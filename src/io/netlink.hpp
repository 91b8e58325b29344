#pragma once

#include <array>
#include <bit>
#include <functional>

#include "io/files.hpp"

namespace drover {

/// Zeros stand for the bytes that are missing.
template <class T>
T struct_at(std::string_view bytes) {
  std::array<char, sizeof(T)> value{};
  bytes.copy(value.data(), value.size());
  return std::bit_cast<T>(value);
}

/// The value of an attribute in a message whose fixed head has `head_size` bytes. Empty if it has none.
std::string_view netlink_attribute(std::string_view message, std::size_t head_size, std::uint16_t type);

/// One request to the kernel's routing socket: a fixed head, and then attributes.
class NetlinkRequest {
 public:
  template <class Head>
  NetlinkRequest(std::uint16_t type, std::uint16_t flags, const Head& head) : type_(type), flags_(flags) {
    add_head(head);
  }

  /// Also for the head of a message that is nested in an attribute.
  template <class Head>
  void add_head(const Head& head) {
    append(bytes_of(head));
  }
  template <class T>
  NetlinkRequest& add(std::uint16_t type, const T& value) {
    return nest(type, [&] { body_ += bytes_of(value); });
  }
  NetlinkRequest& add_text(std::uint16_t type, std::string_view text);
  /// An attribute that holds all that `fill` adds.
  NetlinkRequest& nest(std::uint16_t type, const std::function<void()>& fill);

  std::string message() const;

 private:
  template <class T>
  static std::string_view bytes_of(const T& value) {
    return {reinterpret_cast<const char*>(&value), sizeof(T)};
  }
  void append(std::string_view bytes);

  std::uint16_t type_;
  std::uint16_t flags_;
  std::string body_;
};

/// A routing socket, which stays in the network namespace that it was opened in. Its calls block: they wait for a lock
/// that the kernel holds for long while it takes a container's network down.
class Netlink {
 public:
  static Result<Netlink> open();

  /// The messages of the answer. `not_found` if the interface or its namespace has gone, and `already_exists` if what
  /// was to be made is there.
  Result<Strings> ask(const NetlinkRequest& request) const;

 private:
  explicit Netlink(FileDescriptor socket) : socket_(std::move(socket)) {}

  FileDescriptor socket_;
};

bool turn_on_netlink_option(const FileDescriptor& socket, int option);

}  // namespace drover
