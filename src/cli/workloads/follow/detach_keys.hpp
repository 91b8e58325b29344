#pragma once

#include <string>
#include <string_view>

#include "base/result.hpp"

namespace drover {

/// Finds the keys that leave a terminal among those that are typed.
class DetachKeys {
 public:
  /// Docker's notation: characters and `ctrl-X`, with commas between. Empty for Docker's default, `ctrl-p,ctrl-q`.
  static Result<DetachKeys> parse(std::string_view text);

  /// Gives what is to be passed on. The start of the sequence is held back until the next key shows what it is.
  std::string filter(std::string_view typed);
  bool were_typed() const { return held_ == keys_; }
  /// "Ctrl-P Ctrl-Q".
  const std::string& words() const { return words_; }

 private:
  std::string keys_;
  std::string words_;
  std::string held_;
};

}  // namespace drover
