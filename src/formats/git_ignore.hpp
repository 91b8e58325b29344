#pragma once

#include <bitset>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace drover {

/// The patterns of one `.gitignore`, read as git reads them. So no text is an error, and a broken pattern matches
/// nothing. Unlike git it also reads UTF-16, which PowerShell writes, so that what the user meant to keep back stays
/// back.
class GitIgnore {
 public:
  explicit GitIgnore(std::string_view bytes);

  /// What the last matching pattern says: true to ignore the path, and false for a `!`. Nothing if none matches.
  /// `path` is relative to the file's folder. The folders above it are the caller's to ask about.
  std::optional<bool> ignores(std::string_view path, bool is_folder) const;

 private:
  using ByteSet = std::bitset<256>;

  struct Step {
    enum class Takes : std::uint8_t {
      one_byte,
      any_number,
      /// `**/`: nothing, or anything that ends in a slash.
      folders,
    };

    Takes takes = Takes::one_byte;
    ByteSet bytes;
  };

  struct Pattern {
    std::vector<Step> steps;
    bool is_negated = false;
    bool is_for_folders = false;
    /// Otherwise the pattern is compared with the last name of the path.
    bool is_anchored = false;
  };

  void add_line(std::string_view line);
  static std::optional<std::vector<Step>> compile(std::string_view glob);
  static Step take_stars(std::string_view& rest, bool starts_name);
  static bool matches(const std::vector<Step>& steps, std::string_view text);

  std::vector<Pattern> patterns_;
};

}  // namespace drover
