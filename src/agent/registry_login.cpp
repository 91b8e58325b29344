#include "model/registry_login.hpp"

#include "agent/images.hpp"
#include "base/encoding.hpp"

namespace drover {

Result<std::string> registry_login(std::string_view image, const wire::Bundle& bundle) {
  for (const NameReference& reference : bundle.replica_template.pull_secrets) {
    const NameMap<Bytes>* values = lookup(bundle.secrets, reference.name);
    if (values == nullptr) continue;
    TRY_LET(login, login_for(image, reference.name, *values));
    if (!login) continue;
    const json::object header{{"serveraddress", login->server},
                              {"username", login->username},
                              {"password", login->password},
                              {"identitytoken", login->identity_token}};
    return to_base64(to_json(header), Base64::url_safe);
  }
  return "";
}

}  // namespace drover
