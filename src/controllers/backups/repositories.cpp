#include "controllers/backups/repositories.hpp"

#include "base/encoding.hpp"
#include "base/sealing.hpp"
#include "base/unicode.hpp"
#include "io/compression.hpp"
#include "model/backup_target.hpp"
#include "model/config.hpp"

namespace drover {
namespace {

constexpr std::string_view state_purpose = "cluster state";
constexpr std::size_t largest_state = std::size_t{2} << 30U;
/// A mount or a server that hangs would hold up all that waits its turn.
constexpr Duration time_to_answer = 5min;

Result<NameMap<std::string>> login_for(const State& state, const BackupTarget& target) {
  namespace keys = restic_login;
  const std::string place =
      fmt::format("the Secret {} in the namespace {}", quote(target.spec.secret), system_namespace);
  const auto* secret = state.get<Secret>(system_namespace, target.spec.secret);
  if (secret == nullptr) return fail(Code::invalid, "{} does not exist", place);
  TRY_LET(type, type_of_repository(target.spec.repository));
  std::vector<std::string_view> known{keys::password};
  if (type == RepositoryType::sftp) known.insert(known.end(), {keys::ssh_key, keys::known_hosts});
  if (type == RepositoryType::s3) known.insert(known.end(), {keys::access_key_id, keys::secret_access_key});
  const std::vector<std::string_view> needed = known;
  if (type == RepositoryType::s3) known.insert(known.end(), {keys::region, keys::ca_certificate});

  NameMap<std::string> login;
  for (const auto& [key, value] : secret->data) {
    if (std::ranges::count(known, key) == 0)
      return fail(Code::invalid, "{} has the key {}, which this repository has no use for{}", place, quote(key),
                  suggestion(key, known));
    const Result<std::string> text = decode_text(value.raw);
    if (!text) return fail(Code::invalid, "{} of {} is not text", quote(key), place);
    // restic reads a file with a password in the same way.
    login[key] = trim(with_plain_line_ends(*text));
  }
  for (const std::string_view key : needed) {
    if (login[std::string(key)].empty()) return fail(Code::invalid, "{} has no {}", place, quote(key));
  }
  return login;
}

}  // namespace

RepositoryKeys RepositoryKeys::of(std::string_view password, std::string_view repository_id) {
  auto [for_nodes, for_state] = keys_from_password(password, repository_id);
  return {to_hex(for_nodes), std::move(for_state)};
}

std::string RepositoryKeys::seal_state(std::string_view backup) const {
  return seal(state_key, state_purpose, compress_bytes(backup));
}

Result<std::string> RepositoryKeys::unseal_state(std::string_view sealed) const {
  const std::optional<std::string> packed = unseal(state_key, state_purpose, sealed);
  if (!packed)
    return fail(Code::unauthorized,
                "the cluster's state was saved under another of the repository's passwords; give that one");
  return decompress_bytes(*packed, largest_state);
}

void OpenRepository::lend_to(wire::DataTask& task) const {
  task.repository = restic.repository();
  task.login = restic.with_password(keys.node_password).login();
}

Worker& Repositories::worker() {
  if (!worker_) worker_ = std::make_unique<Worker>();
  return *worker_;
}

Task<Result<OpenRepository>> Repositories::open_anew(Restic restic, std::string known_id) {
  Result<std::string> id = co_await restic.id();
  // A folder whose file system is not mounted looks like a place for a new repository.
  if (!id && id.error().code == Code::not_found && known_id.empty()) {
    CO_TRY(co_await restic.run({"init", "--quiet"}));
    id = co_await restic.id();
  }
  if (!id) co_return Failure(id.error());
  if (!known_id.empty() && *id != known_id)
    co_return fail(Code::conflict,
                   "another repository is there now; to use that one, delete the BackupTarget and apply it again");
  const RepositoryKeys keys =
      co_await worker().run<RepositoryKeys>([password = restic.login().at(restic_login::password), salt = *id] {
        return RepositoryKeys::of(password, salt);
      });
  const Result<std::string> as_node = co_await restic.with_password(keys.node_password).id();
  if (!as_node && as_node.error().code != Code::unauthorized) co_return Failure(as_node.error());
  if (!as_node) CO_TRY(co_await restic.add_password(keys.node_password));
  co_return OpenRepository{std::move(restic), *id, keys};
}

Task<Result<OpenRepository>> Repositories::open(std::string target) {
  Semaphore::Turn turn(opening_.try_emplace(target, 1).first->second);
  co_await turn.wait();
  const auto* found = cluster_.state().get<BackupTarget>("", target);
  if (found == nullptr) co_return fail(Code::not_found, "there is no BackupTarget {}", quote(target));
  CO_TRY_LET(login, login_for(cluster_.state(), *found));
  if (const OpenRepository* known = lookup(opened_, target);
      known != nullptr && known->restic.repository() == found->spec.repository && known->restic.login() == login)
    co_return *known;
  CO_TRY_LET(opened, co_await with_timeout(time_to_answer, open_anew(Restic(found->spec.repository, login, cache_),
                                                                     found->status.repository_id)));
  opened_.insert_or_assign(target, opened);
  co_return std::move(opened);
}

Task<Result<std::vector<ResticSnapshot>>> Repositories::snapshots(std::string target, Strings filters) {
  Semaphore::Turn turn(listing_);
  co_await turn.wait();
  CO_TRY_LET(repository, co_await open(std::move(target)));
  co_return co_await with_timeout(time_to_answer, repository.restic.snapshots(std::move(filters)));
}

}  // namespace drover
