#include "cluster/secret_texts.hpp"

#include "model/config.hpp"

namespace drover {

Result<NameMap<std::string>> secret_texts(const State& state, const std::string& ns, const std::string& name) {
  NameMap<std::string> texts;
  if (name.empty()) return texts;
  const auto* secret = state.get<Secret>(ns, name);
  if (secret == nullptr) return fail(Code::failed, "there is no secret {} in the namespace {}", quote(name), ns);
  for (const auto& [key, bytes] : secret->data) texts[key] = bytes.raw;
  return texts;
}

}  // namespace drover
