#include "cli/client/stack_work.hpp"

#include "model/stack.hpp"

namespace drover {

Task<Result<const Kind*>> StackWork::kind_of(const OwnerReference& reference) {
  const json::object type{{"apiVersion", reference.api_version}, {"kind", reference.kind}};
  if (!client_.kinds().of_document(type)) CO_TRY(co_await client_.learn_kinds());
  co_return client_.kinds().of_document(type).value_or(nullptr);
}

Task<Result<bool>> StackWork::includes(Peek metadata) {
  const std::vector<Peek> owners = metadata["ownerReferences"].items();
  for (const Peek owner : owners) {
    OwnerReference reference{owner["apiVersion"].text(), owner["kind"].text(), owner["name"].text(),
                             owner["uid"].text()};
    CO_TRY_LET(is_included, co_await includes(std::move(reference)));
    if (is_included) co_return true;
  }
  // Only an object without owners is a member of a Stack. That Stack may itself have been installed for a claim.
  const std::string own_stack = metadata["labels"][stack_label].text();
  if (!owners.empty() || own_stack.empty()) co_return false;
  OwnerReference stack{Stack::info().api_version(), Stack::info().name, own_stack};
  co_return co_await includes(std::move(stack));
}

Task<Result<bool>> StackWork::includes(OwnerReference reference) {
  if (reference.kind == Stack::info().name && reference.name == stack_) co_return true;
  // The answer is noted as false first, so that objects which own each other end the search.
  const auto [answer, is_new] =
      answers_.emplace(fmt::format("{}/{}/{}", reference.kind, reference.name, reference.uid), false);
  if (!is_new) co_return answer->second;
  CO_TRY_LET(kind, co_await kind_of(reference));
  if (kind == nullptr || !kind->namespaced) co_return false;
  const Result<json::object> object = co_await client_.get(client_.target(*kind, reference.name));
  // The owner may be a Secret, which a viewer may not read.
  if (!object && (object.error().code == Code::not_found || object.error().code == Code::forbidden)) co_return false;
  if (!object) co_return Failure(object.error());
  CO_TRY_LET(is_included, co_await includes(Peek(*object)["metadata"]));
  co_return answer->second = is_included;
}

}  // namespace drover
