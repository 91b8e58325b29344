#include "formats/docker_build/ignore_file.hpp"

#include <filesystem>

#include "base/unicode.hpp"

namespace drover {
namespace {

std::string regex_for(std::string_view glob) {
  std::string regex;
  for (std::size_t at = 0; at < glob.size(); ++at) {
    const std::string_view rest = glob.substr(at);
    if (rest.starts_with("**")) {
      regex += rest.starts_with("**/") ? "(.*/)?" : ".*";
      at += rest.starts_with("**/") ? 2 : 1;
    } else if (rest[0] == '*' || rest[0] == '?') {
      regex += rest[0] == '*' ? "[^/]*" : "[^/]";
    } else if (const std::size_t end = rest[0] == '[' ? rest.find(']') : rest.npos; end != rest.npos) {
      regex += rest.substr(0, end + 1);
      at += end;
    } else {
      const char letter = rest[0] == '\\' && rest.size() > 1 ? glob[++at] : rest[0];
      regex += std::ispunct(static_cast<unsigned char>(letter)) != 0 ? fmt::format("\\x{:02x}", letter)
                                                                     : std::string(1, letter);
    }
  }
  return regex;
}

}  // namespace

Result<IgnoreFile> IgnoreFile::parse(std::string_view bytes, std::string_view file) {
  const Result<std::string> decoded = decode_text(bytes);
  if (!decoded) return fail(Code::invalid, "{}:{}", file, decoded.error().message);
  const std::string text = with_plain_line_ends(*decoded);
  IgnoreFile all;
  for (std::size_t number = 0; std::string_view line : split(text, '\n')) {
    ++number;
    if (line.starts_with('#') || trim(line).empty()) continue;
    const bool is_exception = trim(line).starts_with('!');
    const std::string glob = (std::filesystem::path("/") / trim(trim(line).substr(is_exception ? 1 : 0)) / "")
                                 .lexically_normal()
                                 .parent_path()
                                 .relative_path();
    const Result<Rule> rule = Rule::parse(fmt::format("path{}/^{}($|/)/", is_exception ? "!=" : "==", regex_for(glob)));
    if (!rule) return fail(Code::invalid, "{}:{}: {} is not a pattern", file, number, quote(line));
    all.rules_.push_back(*rule);
  }
  return all;
}

bool IgnoreFile::matches(std::string_view path) const {
  const auto last =
      std::find_if(rules_.rbegin(), rules_.rend(), [path](const Rule& rule) { return rule.matches(path); });
  return last != rules_.rend() && !last->is_negated();
}

bool IgnoreFile::has_exceptions() const { return std::ranges::any_of(rules_, &Rule::is_negated); }

}  // namespace drover
