#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace drover {

inline constexpr std::size_t sealing_key_size = 32;

/// Encrypts `plain` so that it opens only with this key, and only for the same `purpose`.
std::string seal(std::string_view key, std::string_view purpose, std::string_view plain);
/// Decrypts what `seal` made. Returns nothing if the key or the purpose differs, or if the bytes have been changed.
std::optional<std::string> unseal(std::string_view key, std::string_view purpose, std::string_view sealed);

/// Two sealing keys that follow from a password. It takes 64 MiB and about 0.1 s, so that guessing is slow too.
std::pair<std::string, std::string> keys_from_password(std::string_view password, std::string_view salt);

std::string hmac_sha256(std::string_view key, std::string_view message);

/// It takes as long wherever the two differ.
bool are_equal_secrets(std::string_view one, std::string_view other);

}  // namespace drover
