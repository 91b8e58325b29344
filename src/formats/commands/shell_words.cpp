#include "formats/commands/shell_words.hpp"

#include <algorithm>
#include <cctype>

namespace drover {

std::string shell_words(const Strings& words) {
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           std::string_view("-_./:,=").find(static_cast<char>(letter)) != std::string_view::npos;
  };
  Strings quoted;
  for (const std::string& word : words) {
    if (!word.empty() && std::ranges::all_of(word, is_plain)) {
      quoted.push_back(word);
      continue;
    }
    const std::vector<std::string_view> pieces = split(word, '\'');
    quoted.push_back("'" + join(Strings(pieces.begin(), pieces.end()), R"('\'')") + "'");
  }
  return join(quoted, " ");
}

}  // namespace drover
