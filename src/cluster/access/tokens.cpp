#include "cluster/access/tokens.hpp"

#include "base/encoding.hpp"
#include "model/config.hpp"
#include "model/user.hpp"

namespace drover {

Result<Token> issue_token(Transaction& transaction, const Token& token, std::string_view pin) {
  const auto* ns = transaction.state().get<Namespace>("", token.spec.ns);
  if (!token.spec.ns.empty() && (ns == nullptr || ns->meta.is_being_deleted()))
    return invalid_field("Token", "spec.namespace",
                         fmt::format("the namespace {} does not exist", quote(token.spec.ns)));
  const auto* user = transaction.state().get<User>("", token.spec.user);
  if (!token.spec.user.empty() && user == nullptr)
    return invalid_field("Token", "spec.user", fmt::format("there is no user {}", quote(token.spec.user)));
  const TokenText text{std::string(pin), token.meta.name, to_hex(secure_bytes(16))};
  Token shown = transaction.edit(token, [&](Token& stored) {
    // The token must not open a later namespace of the same name.
    if (ns != nullptr) stored.meta.owners.edit() = {ns->as_owner()};
    // An object goes only with its last owner, so a user's token has no other.
    if (user != nullptr) stored.meta.owners.edit() = {user->as_owner()};
    if (token.spec.lifetime > 0s) stored.status.expires = transaction.now() + token.spec.lifetime;
    stored.status.hash = text.hash();
  });
  shown.status.token = text.text();
  return shown;
}

}  // namespace drover
