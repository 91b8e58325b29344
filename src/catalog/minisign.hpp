#pragma once

#include <functional>

#include "base/result.hpp"
#include "base/text.hpp"

namespace drover::catalog {

inline constexpr const char* signature_ending = ".minisig";

struct Signed {
  /// As minisign shows it.
  std::string key_id;
  /// From the trusted comment. 0 if that has none.
  std::int64_t time = 0;
};

/// The key in the text of a public key's file, or in the one line that `minisign -P` takes.
Result<std::string> public_key_in(std::string_view text);
std::string key_id_of(std::string_view public_key);

/// An error says, as a sentence about the content, why it is not to be trusted.
Result<Signed> verify(std::string_view content, std::string_view signature, const Strings& public_keys);

class SigningKey {
 public:
  /// From the text of a secret key's file. `ask` is called if it has a password.
  static Result<SigningKey> open(std::string_view text, const std::function<Result<std::string>()>& ask);

  /// The text of a signature's file.
  std::string sign(std::string_view content, std::string_view file, std::int64_t time) const;
  std::string public_key() const;

 private:
  std::string id_;
  std::string secret_;
};

/// In hex.
std::string sha256_of(std::string_view bytes);

}  // namespace drover::catalog
