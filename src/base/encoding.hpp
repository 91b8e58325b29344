#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace drover {

enum class Base64 : std::uint8_t { standard, url_safe };

std::string to_base64(std::string_view bytes, Base64 alphabet = Base64::standard);
std::optional<std::string> from_base64(std::string_view text);
std::string to_hex(std::string_view bytes);
/// A cryptographic hash of 32 bytes.
std::string hash_of(std::string_view bytes);
/// `digits` hex digits (at most 64) of a hash of `bytes` that is the same in every release.
std::string short_hash(std::string_view bytes, std::size_t digits);

void append_big_endian(std::string& out, std::uint32_t number);
/// The number in the first four of `bytes`.
std::uint32_t read_big_endian(std::string_view bytes);

inline const unsigned char* as_unsigned(std::string_view bytes) {
  return reinterpret_cast<const unsigned char*>(bytes.data());
}
inline unsigned char* writable(std::string& bytes) { return reinterpret_cast<unsigned char*>(bytes.data()); }

}  // namespace drover
