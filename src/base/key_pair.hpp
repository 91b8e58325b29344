#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace drover {

// Keys for Curve25519, written in base64 as WireGuard writes them.

std::string make_curve25519_key();
/// Whether the text is a key in its one proper spelling. Private and public keys look alike.
bool is_curve25519_key(std::string_view text);
/// `private_key` must pass `is_curve25519_key`.
std::string curve25519_public_key(std::string_view private_key);

/// Encrypts `plain` so that only the holder of the private key can read it. The key must pass `is_curve25519_key`.
std::string seal_for(std::string_view public_key, std::string_view plain);
std::optional<std::string> unseal_with(std::string_view private_key, std::string_view sealed);

}  // namespace drover
