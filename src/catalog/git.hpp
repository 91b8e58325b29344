#pragma once

#include <optional>

#include "base/task.hpp"
#include "cluster/access/outbound.hpp"
#include "io/files.hpp"
#include "model/git_url.hpp"

namespace drover::catalog {

/// A repository, and how to get at it.
struct GitRemote {
  std::string url;
  /// A branch, a tag or a whole commit id. Empty for the default branch.
  std::string ref;
  /// The values of a Secret.
  NameMap<std::string> login;
  AddressGuard guard;
  /// False for a project, which must get in with its own key or not at all.
  bool may_use_servers_keys = true;
};

struct GitCommit {
  std::string id;
  std::string subject;
  /// The submodules' paths. Those folders are left empty.
  Strings submodules;
};

/// Runs git against one repository, in a temporary folder that goes with this. Nothing in the repository is run, and
/// none of the server's own git settings are read.
class GitSession {
 public:
  static Task<Result<GitSession>> open(GitRemote remote);

  /// The id of the commit that the ref stands for now.
  Task<Result<std::string>> head();

  enum class Links : std::uint8_t { as_links, as_files };
  /// Puts that commit's files, or a later one's, into `folder`. Call `head` first.
  Task<Result<GitCommit>> check_out(Links links);
  std::string folder() const { return scratch_.path() + "/files"; }

 private:
  GitSession(GitRemote remote, TemporaryFolder scratch) : remote_(std::move(remote)), scratch_(std::move(scratch)) {}

  Result<> set_environment(const GitUrl& url, const Strings& addresses);
  Result<std::string> ssh_command(const GitUrl& url, const Strings& addresses) const;
  /// Writes a value of the login to a file, and gives its path. Empty if there is no such value.
  Result<std::string> file_with(const std::string& key) const;
  Task<Result<std::string>> git(Strings arguments) const;
  Task<Result<>> fetch() const;

  GitRemote remote_;
  TemporaryFolder scratch_;
  NameMap<std::string> environment_;
  /// What `head` has found, by its whole name.
  std::string found_ref_;
};

/// The values of a Secret with a login for a catalog or a repository. `name` may be empty.
Result<NameMap<std::string>> login_in(const State& state, const std::string& ns, const std::string& name);

}  // namespace drover::catalog
