#pragma once

// The frames of HTTP/2, for the few places that touch gRPC. None of them has to decode a header, so no HTTP/2 library
// is linked.

#include <optional>

#include "base/encoding.hpp"

namespace drover {

/// What a client sends before its first frame.
inline constexpr std::string_view http2_preface = "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n";

struct Http2Frame {
  enum class Type : std::uint8_t { data = 0, headers = 1, reset = 3, settings = 4, go_away = 7 };
  static constexpr std::uint8_t end_stream = 0x1;
  /// The same bit, in a frame of settings.
  static constexpr std::uint8_t acknowledged = 0x1;
  static constexpr std::uint8_t end_headers = 0x4;

  Type type = Type::data;
  std::uint8_t flags = 0;
  std::uint32_t stream = 0;
  std::string payload;

  bool ends_stream() const {
    return type == Type::reset || ((type == Type::data || type == Type::headers) && (flags & end_stream) != 0);
  }
  bool wants_acknowledgement() const { return type == Type::settings && (flags & acknowledged) == 0; }

  std::string encoded() const {
    std::string bytes;
    append_big_endian(bytes, (static_cast<std::uint32_t>(payload.size()) << 8U) | static_cast<std::uint32_t>(type));
    bytes += static_cast<char>(flags);
    append_big_endian(bytes, stream);
    return bytes + payload;
  }

  /// Cuts the first frame off `bytes`, if all of it is there.
  static std::optional<Http2Frame> take_from(std::string& bytes) {
    constexpr std::size_t header_size = 9;
    const std::size_t length = bytes.size() < header_size ? 0 : read_big_endian(bytes) >> 8U;
    if (bytes.size() < header_size + length) return std::nullopt;
    Http2Frame frame{static_cast<Type>(bytes[3]), static_cast<std::uint8_t>(bytes[4]),
                     read_big_endian(std::string_view(bytes).substr(5)), bytes.substr(header_size, length)};
    bytes.erase(0, header_size + length);
    return frame;
  }
};

/// One header in HPACK, as a literal that leaves the connection's table as it is.
inline std::string http2_header(std::string_view name, std::string_view value) {
  std::string bytes(1, '\0');
  for (const std::string_view text : {name, value}) {
    // A length from 127 on is 127, and then the rest in groups of seven bits.
    bytes += static_cast<char>(std::min<std::size_t>(text.size(), 127));
    if (text.size() >= 127) {
      std::size_t rest = text.size() - 127;
      for (; rest >= 128; rest /= 128) bytes += static_cast<char>((rest % 128) + 128);
      bytes += static_cast<char>(rest);
    }
    bytes += text;
  }
  return bytes;
}

}  // namespace drover
