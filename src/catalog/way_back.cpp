#include "catalog/way_back.hpp"

#include "catalog/installer.hpp"

namespace drover::catalog {
namespace {

std::string way_back_of(const Stack& stack) { return memory_of(stack.meta.name) + ".before"; }

}  // namespace

void forget_way_back(Transaction& transaction, const Stack& stack) {
  if (const auto* pin = transaction.state().get<Pin>(stack.meta.ns, way_back_of(stack))) transaction.erase(*pin);
}

void keep_way_back(Transaction& transaction, const Stack& stack) {
  const State& state = transaction.state();
  Pin fresh;
  fresh.meta = {way_back_of(stack), stack.meta.ns};
  fresh.meta.owners.edit() = {stack.as_owner()};
  if (const auto* memory = state.get<Pin>(stack.meta.ns, memory_of(stack.meta.name))) fresh.data = memory->data;
  fresh.data["spec"] = {encode(stack.spec)};
  if (const auto* passwords = state.get<Secret>(stack.meta.ns, passwords_of(stack.meta.name)))
    fresh.data["passwords"] = {encode(passwords->data)};
  if (const auto* earlier = state.get<Pin>(fresh.meta.ns, fresh.meta.name)) {
    transaction.edit(*earlier, [&](Pin& next) { next.data = fresh.data; });
  } else {
    transaction.create(std::move(fresh));
  }
}

Result<> take_way_back(Transaction& transaction, const Stack& stack, const Caller& caller) {
  const State& state = transaction.state();
  const auto* saved = state.get<Pin>(stack.meta.ns, way_back_of(stack));
  const auto* memory = state.get<Pin>(stack.meta.ns, memory_of(stack.meta.name));
  if (saved == nullptr || memory == nullptr) return fail(Code::failed, "what it was before has not been kept");
  TRY_LET(spec, decode<StackSpec>(saved->data.at("spec").raw, stack.title()));
  TRY_LET(passwords, decode<NameMap<Bytes>>(saved->data.contains("passwords") ? saved->data.at("passwords").raw : "{}",
                                            stack.title()));
  transaction.edit(*memory, [&](Pin& next) { next.data["memory"] = saved->data.at("memory"); });
  transaction.edit(
      stack, [&](Stack& next) { std::tie(next.spec.answers, next.spec.with) = std::tie(spec.answers, spec.with); });

  Installer installer(state, InstallAction::reconfigure, stack.meta.ns, stack.meta.name, {});
  for (const auto& [field, bytes] : passwords) installer.earlier_passwords[field] = bytes.raw;
  TRY_LET(rendering, installer.render());
  TRY(installer.carry_out(transaction, rendering, caller));
  return {};
}

}  // namespace drover::catalog
