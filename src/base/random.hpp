#pragma once

#include <cstdint>
#include <random>
#include <string>

namespace drover {

/// The source of names and ids. It repeats from a seed, so it is not for keys: those come from `secure_bytes`.
class Random {
 public:
  explicit Random(std::uint64_t seed) : engine_(seed) {}
  static Random from_system();

  std::uint64_t below(std::uint64_t bound) { return engine_() % bound; }
  std::string uuid();
  /// Five characters that spell no word.
  std::string name_suffix();

 private:
  std::mt19937_64 engine_;
};

std::string secure_bytes(std::size_t count);

}  // namespace drover
