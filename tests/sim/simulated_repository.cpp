#include "sim/simulated_repository.hpp"

#include "base/waiting.hpp"
#include "support/expect.hpp"

namespace drover::sim {

SimulatedRepository::SimulatedRepository(Random& random) : random_(random), folder_(must(TemporaryFolder::make())) {}

Task<Result<std::optional<FetchedCommit>>> SimulatedRepository::fetch(const Sync& sync, const Caller& caller,
                                                                      std::string known) {
  co_await sleep(Duration(random_.below(500)));
  if (is_down) co_return fail(Code::unavailable, "the repository is down");
  const std::string id = std::to_string(head());
  if (id == known) co_return std::nullopt;
  const std::string file = files_.back();
  co_await sleep(Duration(random_.below(2000)));
  CO_TRY(update_file(folder_.path() + "/site.yaml", file, 0600));
  Checkout checkout(folder_.path(), sync, {}, caller.is_project());
  co_return FetchedCommit{id, "Commit " + id, read_commit(checkout, sync, id)};
}

}  // namespace drover::sim
