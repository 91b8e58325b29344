#include "catalog/minisign.hpp"

#include <sodium.h>

#include <algorithm>

#include "base/encoding.hpp"

namespace drover::catalog {
namespace {

constexpr std::size_t id_size = 8;
/// Two letters for the algorithm, then the key's id.
constexpr std::size_t head_size = 2 + id_size;
constexpr std::string_view trusted_start = "trusted comment: ";

/// Without the untrusted comment.
std::vector<std::string_view> lines_of(std::string_view text) {
  std::vector<std::string_view> lines = split(text, '\n');
  for (std::string_view& line : lines) line = line.substr(0, line.size() - (line.ends_with('\r') ? 1 : 0));
  std::erase_if(lines, [](std::string_view line) { return line.empty() || line.starts_with("untrusted comment:"); });
  return lines;
}

std::string bytes_in(const std::vector<std::string_view>& lines, std::size_t index) {
  return index < lines.size() ? from_base64(trim(lines[index])).value_or("") : "";
}

std::string blake2b(std::string_view bytes, std::size_t size) {
  std::string hash(size, '\0');
  crypto_generichash(writable(hash), size, as_unsigned(bytes), bytes.size(), nullptr, 0);
  return hash;
}

bool holds(std::string_view signature, std::string_view message, std::string_view key) {
  return crypto_sign_verify_detached(as_unsigned(signature), as_unsigned(message), message.size(), as_unsigned(key)) ==
         0;
}

std::string shown_id(std::string_view id) {
  std::string shown = to_hex(std::string(id.rbegin(), id.rend()));
  std::ranges::transform(shown, shown.begin(), [](unsigned char digit) { return std::toupper(digit); });
  return shown;
}

std::uint64_t little_endian(std::string_view bytes) {
  std::uint64_t number = 0;
  for (std::size_t i = bytes.size(); i-- > 0;) number = number << 8U | static_cast<unsigned char>(bytes[i]);
  return number;
}

}  // namespace

Result<std::string> public_key_in(std::string_view text) {
  const std::string bytes = bytes_in(lines_of(text), 0);
  if (bytes.size() == head_size + crypto_sign_PUBLICKEYBYTES && bytes.starts_with("Ed")) return to_base64(bytes);
  return fail(Code::bad_request, "it is not a minisign public key{}",
              text.find("secret key") == text.npos ? "" : ", but the secret one");
}

std::string key_id_of(std::string_view public_key) {
  const std::string bytes = from_base64(public_key).value_or("");
  return bytes.size() < head_size ? "" : shown_id(bytes.substr(2, id_size));
}

Result<Signed> verify(std::string_view content, std::string_view signature, const Strings& public_keys) {
  const std::vector<std::string_view> lines = lines_of(signature);
  const std::string first = bytes_in(lines, 0);
  const std::string second = bytes_in(lines, 2);
  const bool is_hashed = first.starts_with("ED");
  if (first.size() != head_size + crypto_sign_BYTES || second.size() != crypto_sign_BYTES ||
      !lines[1].starts_with(trusted_start) || (!is_hashed && !first.starts_with("Ed")))
    return fail(Code::forbidden, "its signature is not in minisign's format");
  Signed result{shown_id(first.substr(2, id_size))};
  const auto known = std::ranges::find(public_keys, result.key_id, key_id_of);
  const std::string key = known == public_keys.end() ? "" : from_base64(*known).value_or("").substr(head_size);
  if (key.size() != crypto_sign_PUBLICKEYBYTES)
    return fail(Code::forbidden, "its signature is by the key {}, which is not trusted", result.key_id);
  const std::string proof = first.substr(head_size);
  const std::string_view comment = lines[1].substr(trusted_start.size());
  if (!(is_hashed ? holds(proof, blake2b(content, crypto_generichash_BYTES_MAX), key) : holds(proof, content, key)) ||
      !holds(second, proof + std::string(comment), key))
    return fail(Code::forbidden, "it does not match its signature, so it was altered");
  if (comment.starts_with("timestamp:"))
    result.time = parse_integer(split(comment.substr(10), '\t').front()).value_or(0);
  return result;
}

Result<SigningKey> SigningKey::open(std::string_view text, const std::function<Result<std::string>()>& ask) {
  // The names of three algorithms, a salt and scrypt's two limits; then the id, the key and their checksum.
  constexpr std::size_t sealed_at = 6 + 32 + 8 + 8;
  constexpr std::size_t checksum_at = id_size + crypto_sign_SECRETKEYBYTES;
  const std::string bytes = bytes_in(lines_of(text), 0);
  if (bytes.size() != sealed_at + checksum_at + 32 || !bytes.starts_with("Ed"))
    return fail(Code::bad_request, "it is not a minisign secret key");
  std::string inner = bytes.substr(sealed_at);
  if (bytes.substr(2, 2) == "Sc") {
    TRY_LET(password, ask());
    std::string pad(inner.size(), '\0');
    if (crypto_pwhash_scryptsalsa208sha256(writable(pad), pad.size(), password.data(), password.size(),
                                           as_unsigned(bytes) + 6, little_endian(bytes.substr(38, 8)),
                                           little_endian(bytes.substr(46, 8))) != 0)
      return fail(Code::failed, "there is not enough memory to open it");
    std::ranges::transform(inner, pad, inner.begin(), std::bit_xor());
    if (blake2b("Ed" + inner.substr(0, checksum_at), 32) != inner.substr(checksum_at))
      return fail(Code::bad_request, "the password is wrong");
  }
  SigningKey key;
  key.id_ = inner.substr(0, id_size);
  key.secret_ = inner.substr(id_size, crypto_sign_SECRETKEYBYTES);
  return key;
}

std::string SigningKey::sign(std::string_view content, std::string_view file, std::int64_t time) const {
  const auto signature_of = [this](std::string_view message) {
    std::string made(crypto_sign_BYTES, '\0');
    crypto_sign_detached(writable(made), nullptr, as_unsigned(message), message.size(), as_unsigned(secret_));
    return made;
  };
  const std::string proof = signature_of(blake2b(content, crypto_generichash_BYTES_MAX));
  const std::string comment = fmt::format("timestamp:{}\tfile:{}\thashed", time, printable(file));
  return fmt::format("untrusted comment: signed with the key {}\n{}\n{}{}\n{}\n", shown_id(id_),
                     to_base64("ED" + id_ + proof), trusted_start, comment, to_base64(signature_of(proof + comment)));
}

std::string SigningKey::public_key() const { return to_base64("Ed" + id_ + secret_.substr(crypto_sign_SEEDBYTES)); }

std::string sha256_of(std::string_view bytes) {
  std::string hash(crypto_hash_sha256_BYTES, '\0');
  crypto_hash_sha256(writable(hash), as_unsigned(bytes), bytes.size());
  return to_hex(hash);
}

}  // namespace drover::catalog
