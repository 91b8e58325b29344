#include "cli/workloads/follow/detach_keys.hpp"

#include "base/text.hpp"

namespace drover {

Result<DetachKeys> DetachKeys::parse(std::string_view text) {
  constexpr std::string_view prefix = "ctrl-";
  // A letter's place here is the byte that Ctrl makes of it.
  constexpr std::string_view controlled = "@abcdefghijklmnopqrstuvwxyz[\\]^_";
  DetachKeys parsed;
  Strings words;
  for (const std::string_view key : split(text.empty() ? "ctrl-p,ctrl-q" : text, ',')) {
    const bool has_ctrl = key.size() == prefix.size() + 1 && lowercase(key).starts_with(prefix);
    const std::size_t code = has_ctrl ? controlled.find(lowercase(key).back()) : std::string_view::npos;
    if (key.size() == 1) {
      parsed.keys_ += key;
      words.emplace_back(key);
    } else if (code != std::string_view::npos) {
      parsed.keys_ += static_cast<char>(code);
      words.push_back(fmt::format("Ctrl-{}", static_cast<char>('@' + code)));
    } else {
      return fail(Code::bad_request, "--detach-keys: {} is not a key; write keys like ctrl-a,d", quote(key));
    }
  }
  parsed.words_ = join(words, " ");
  return parsed;
}

std::string DetachKeys::filter(std::string_view typed) {
  std::string passed;
  for (const char key : typed) {
    if (were_typed()) break;
    held_ += key;
    while (!keys_.starts_with(held_)) {
      passed += held_.front();
      held_.erase(0, 1);
    }
  }
  return passed;
}

}  // namespace drover
