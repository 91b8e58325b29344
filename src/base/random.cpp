#include "base/random.hpp"

#include <sodium.h>

#include "base/result.hpp"

namespace drover {

Random Random::from_system() {
  const std::string bytes = secure_bytes(32);
  std::seed_seq seed(bytes.begin(), bytes.end());
  Random random(0);
  random.engine_.seed(seed);
  return random;
}

std::string Random::uuid() {
  const std::uint64_t high = engine_();
  const std::uint64_t low = engine_();
  return fmt::format("{:08x}-{:04x}-4{:03x}-{:04x}-{:012x}", high >> 32U, (high >> 16U) & 0xffffU, high & 0xfffU,
                     (low >> 50U) | 0x8000U, low & 0xffffffffffffU);
}

std::string Random::name_suffix() {
  constexpr std::string_view letters = "bcdfghjkmnpqrstvwxz23456789";
  std::string suffix(5, ' ');
  for (char& letter : suffix) letter = letters[below(letters.size())];
  return suffix;
}

std::string secure_bytes(std::size_t count) {
  ensure(sodium_init() >= 0);
  std::string bytes(count, '\0');
  randombytes_buf(bytes.data(), count);
  return bytes;
}

}  // namespace drover
