#include "base/encoding.hpp"

#include <sodium.h>

namespace drover {

std::string to_base64(std::string_view bytes, Base64 alphabet) {
  const int variant = alphabet == Base64::standard ? sodium_base64_VARIANT_ORIGINAL : sodium_base64_VARIANT_URLSAFE;
  std::string text(sodium_base64_encoded_len(bytes.size(), variant), '\0');
  sodium_bin2base64(text.data(), text.size(), as_unsigned(bytes), bytes.size(), variant);
  text.pop_back();
  return text;
}

std::optional<std::string> from_base64(std::string_view text) {
  if (text.empty()) return "";
  std::string bytes(text.size(), '\0');
  std::size_t length = 0;
  if (sodium_base642bin(writable(bytes), bytes.size(), text.data(), text.size(), " \r\n", &length, nullptr,
                        sodium_base64_VARIANT_ORIGINAL) != 0) {
    return std::nullopt;
  }
  bytes.resize(length);
  return bytes;
}

std::string to_hex(std::string_view bytes) {
  std::string text((bytes.size() * 2) + 1, '\0');
  sodium_bin2hex(text.data(), text.size(), as_unsigned(bytes), bytes.size());
  text.pop_back();
  return text;
}

std::string hash_of(std::string_view bytes) {
  std::string hash(crypto_hash_sha256_BYTES, '\0');
  crypto_hash_sha256(writable(hash), as_unsigned(bytes), bytes.size());
  return hash;
}

std::string short_hash(std::string_view bytes, std::size_t digits) { return to_hex(hash_of(bytes)).substr(0, digits); }

void append_big_endian(std::string& out, std::uint32_t number) {
  for (const unsigned shift : {24U, 16U, 8U, 0U}) out += static_cast<char>(number >> shift);
}

std::uint32_t read_big_endian(std::string_view bytes) {
  std::uint32_t number = 0;
  for (const char byte : bytes.substr(0, 4)) number = number << 8U | static_cast<unsigned char>(byte);
  return number;
}

}  // namespace drover
