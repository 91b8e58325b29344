#pragma once

#include "cli/client/client.hpp"

namespace drover {

/// Tells which objects a Stack runs: its members, and what is made for them, as for an OAM application and its claims.
/// The answer is that of the server's `work_of`, found by following owners upward.
class StackWork {
 public:
  StackWork(Client& client, std::string stack) : client_(client), stack_(std::move(stack)) {}

  const std::string& name() const { return stack_; }

  /// For the `metadata` of an object in the client's namespace.
  Task<Result<bool>> includes(Peek metadata);
  /// The same for an object that is yet to be read. It is false if there is no such object.
  Task<Result<bool>> includes(OwnerReference reference);

 private:
  Task<Result<const Kind*>> kind_of(const OwnerReference& reference);

  Client& client_;
  std::string stack_;
  /// By kind, name and uid.
  NameMap<bool> answers_;
};

}  // namespace drover
