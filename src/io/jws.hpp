#pragma once

#include <string>
#include <string_view>

#include "base/json.hpp"

namespace drover {

/// Base64 as JOSE writes it: with the alphabet for URLs, and no padding.
std::string to_base64url(std::string_view bytes);

/// The payload of a JSON Web Signature in compact form (RFC 7515), if one of the keys in `key_set` (RFC 7517) has
/// signed it. Only algorithms with public keys are taken: RS, PS and ES with 256, 384 or 512, and Ed25519.
Result<json::object> verify_jws(std::string_view compact, Peek key_set);

}  // namespace drover
