#pragma once

#include "model/token.hpp"

namespace drover {

/// Whose rights the server uses for work that somebody has left to it, such as a Sync. They are looked up each time.
/// With no user and no token, it is whoever can open the server's own socket.
struct Principal {
  /// A person outlasts their sign-ins, so their token is not recorded.
  std::string user;
  std::string user_uid;
  std::string token;
  std::string token_uid;

  std::string in_words() const;

  static void describe(Fields<Principal>& fields);
};

}  // namespace drover
