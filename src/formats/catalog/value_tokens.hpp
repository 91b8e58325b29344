#pragma once

#include "formats/document.hpp"
#include "formats/given.hpp"

namespace drover::catalog {

/// Keeps values out of the readers' way. A token stands for each until the documents are made, so that no reader splits
/// or expands a user's text, and so that a password is seen wherever it ends up.
class ValueTokens {
 public:
  /// `salt` is a word that nobody could guess. `secret` is the Secret that has the passwords.
  ValueTokens(const std::string& salt, std::string secret) : mark_("q" + lowercase(salt)), secret_(std::move(secret)) {}

  /// Returns the token for `text`. Text that no reader would split or expand is its own token.
  std::string hide(const std::string& text);
  std::string hide_password(const std::string& text, const std::string& key);
  std::string reveal(std::string_view text) const;
  bool has_password(std::string_view text) const;

  /// Puts each value in the place of its token. A container gets a password from the Secret, and a document that is
  /// neither that nor a Secret is refused one.
  void reveal_in(Document& document, Diagnostics& diagnostics) const;

 private:
  struct Piece {
    std::string text;
    bool is_value = false;
    /// For a password, its key in the Stack's Secret.
    std::string key;
  };

  std::vector<Piece> pieces_of(std::string_view text) const;
  json::object variable_from_secret(const std::string& name, const std::string& key) const;
  void reveal_in_container(json::object& container) const;
  void reveal_below(json::value& value, const std::string& path, const Document& document,
                    Diagnostics& diagnostics) const;

  std::string mark_;
  std::string secret_;
  std::vector<Piece> hidden_;
};

}  // namespace drover::catalog
