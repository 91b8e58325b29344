#pragma once

#include "base/result.hpp"
#include "base/text.hpp"

namespace drover {

/// A user's certificate is named by this and the uid of its Token. No node can have such a name.
inline constexpr std::string_view user_name_prefix = "Token ";

/// What a connection proves about who is at its other end, before any token is looked at.
struct Peer {
  enum class Is : std::uint8_t {
    /// Has opened a server's Unix socket.
    local,
    stranger,
    /// Has shown a node's certificate.
    node,
    /// An agent inside a server.
    own_node,
    /// Has shown a certificate that was made for a Token, as Docker's clients do.
    user,
  };

  Is is = Is::local;
  std::string node;
  /// The fingerprint of the node's key, or the uid of the user's Token.
  std::string key;

  /// For one server to tell another.
  std::string text() const { return fmt::format("{} {} {}", static_cast<int>(is), node, key); }

  static Peer parse(std::string_view text) {
    std::vector<std::string_view> words = split(text, ' ');
    words.resize(3);
    const std::int64_t number = parse_integer(words[0]).value_or(-1);
    if (number < 0 || number > static_cast<int>(Is::user)) return {Is::stranger};
    return {static_cast<Is>(number), std::string(words[1]), std::string(words[2])};
  }
};

}  // namespace drover
