#include "model/principal.hpp"

namespace drover {

std::string Principal::in_words() const {
  if (!user.empty()) return "user/" + user;
  return token.empty() ? "the server's socket" : "token/" + token;
}

void Principal::describe(Fields<Principal>& fields) {
  fields.add("user", &Principal::user, "A User's name.");
  fields.add("userUid", &Principal::user_uid, "Its uid.");
  fields.add("token", &Principal::token, "Or a Token's name. With neither, an admin on the server's socket.");
  fields.add("tokenUid", &Principal::token_uid, "Its uid.");
}

}  // namespace drover
