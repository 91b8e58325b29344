#include "io/digest.hpp"

#include <openssl/evp.h>
#include <openssl/sha.h>

#include "base/encoding.hpp"

namespace drover {
namespace {

constexpr std::string_view digest_prefix = "sha256:";

}  // namespace

Digester::Digester() : context_(EVP_MD_CTX_new(), EVP_MD_CTX_free) {
  EVP_DigestInit_ex(context_.get(), EVP_sha256(), nullptr);
}

void Digester::add(std::string_view bytes) { EVP_DigestUpdate(context_.get(), bytes.data(), bytes.size()); }

std::string Digester::finish() {
  std::string hash(SHA256_DIGEST_LENGTH, '\0');
  EVP_DigestFinal_ex(context_.get(), writable(hash), nullptr);
  return std::string(digest_prefix) + to_hex(hash);
}

std::string digest_of(std::string_view bytes) {
  Digester digester;
  digester.add(bytes);
  return digester.finish();
}

bool is_digest(std::string_view text) {
  return text.starts_with(digest_prefix) &&
         text.size() == digest_prefix.size() + std::size_t{2} * SHA256_DIGEST_LENGTH &&
         text.find_first_not_of("0123456789abcdef", digest_prefix.size()) == std::string_view::npos;
}

}  // namespace drover
