#include "cli/workloads/upload/ignore_rules.hpp"

#include <filesystem>

#include "io/child.hpp"
#include "io/files.hpp"
#include "io/process.hpp"

namespace drover {
namespace {

constexpr std::size_t largest_ignore_file = 1U << 20U;

bool is_repository_root(const std::filesystem::path& folder) { return exists(folder / ".git"); }

/// Empty if git is not installed or has no answer, as outside a repository. The patterns hold without it.
Task<std::string> ask_git(std::string folder, Strings question) {
  if (!has_program("git")) co_return "";
  // A file system monitor is a program that the folder's own configuration would have git run.
  question.insert(question.begin(), {"git", "-C", std::move(folder), "-c", "core.fsmonitor=false"});
  const Result<ProgramOutcome> outcome = co_await run_with_input(std::move(question), "");
  co_return outcome && outcome->exit_code == 0 ? outcome->output : "";
}

std::string usual_excludes_file() {
  const std::string home = environment_variable("HOME").value_or("");
  return environment_variable("XDG_CONFIG_HOME").value_or(home + "/.config") + "/git/ignore";
}

}  // namespace

Result<> IgnoreRules::add_file(const std::string& file, const std::string& folder) {
  if (std::error_code error; !std::filesystem::is_regular_file(file, error)) return {};
  // An error stops the upload, since going on would send what the file keeps back.
  TRY_LET(bytes, read_file(file, largest_ignore_file));
  if (bytes.size() > largest_ignore_file) return fail(Code::too_large, "{} is larger than the limit of 1 MiB", file);
  sources_.push_back({std::filesystem::path(folder) / "", std::make_shared<GitIgnore>(bytes)});
  return {};
}

Result<> IgnoreRules::add_gitignore_of(const std::string& folder) {
  const std::filesystem::path file = std::filesystem::path(folder) / ".gitignore";
  // Git follows no link of this name.
  std::error_code error;
  return std::filesystem::is_symlink(file, error) ? Result<>() : add_file(file, folder);
}

Task<Result<IgnoreRules>> IgnoreRules::for_root(std::string folder) {
  const std::filesystem::path root = folder;
  IgnoreRules rules;
  const std::string configured = co_await ask_git(folder, {"config", "--path", "core.excludesFile"});
  CO_TRY(rules.add_file(configured.empty() ? usual_excludes_file() : (root / trim(configured)).string(), folder));
  if (is_repository_root(root)) {
    // In a submodule or a linked worktree, .git is a file that says where the rest is.
    const std::string own = co_await ask_git(folder, {"rev-parse", "--git-path", "info/exclude"});
    CO_TRY(rules.add_file(root / (own.empty() ? ".git/info/exclude" : trim(own)), folder));
    const std::string listed =
        co_await ask_git(folder, {"ls-files", "-z", "--cached", "--ignored", "--exclude-standard"});
    std::set<std::string> tracked;
    for (const std::string_view file : split(listed, '\0')) {
      for (std::filesystem::path path = file; path.has_relative_path(); path = path.parent_path())
        tracked.insert(root / path);
    }
    rules.tracked_ = std::make_shared<std::set<std::string>>(std::move(tracked));
  }
  CO_TRY(rules.add_gitignore_of(folder));
  co_return rules;
}

Task<Result<IgnoreRules>> IgnoreRules::for_top(std::string folder) {
  std::filesystem::path root = folder;
  Strings below;
  for (; !is_repository_root(root) && root.has_relative_path(); root = root.parent_path()) below.push_back(root);
  if (!is_repository_root(root)) co_return co_await for_root(std::move(folder));
  Result<IgnoreRules> rules = co_await for_root(root);
  for (; rules && !below.empty(); below.pop_back()) {
    if (rules->is_ignored(below.back(), true)) co_return co_await for_root(std::move(folder));
    rules = co_await rules->enter(below.back());
  }
  co_return rules;
}

Task<Result<IgnoreRules>> IgnoreRules::enter(std::string folder) const {
  if (is_repository_root(folder)) co_return co_await for_root(std::move(folder));
  IgnoreRules inner = *this;
  inner.ignores_all_ = is_ignored(folder, true);
  CO_TRY(inner.add_gitignore_of(folder));
  co_return inner;
}

bool IgnoreRules::is_ignored(const std::string& path, bool is_folder) const {
  if (ignores_all_) return true;
  // The last source that has a pattern for the path decides.
  bool verdict = false;
  for (const auto& source : sources_)
    verdict =
        source.patterns->ignores(std::string_view(path).substr(source.folder.size()), is_folder).value_or(verdict);
  return verdict;
}

bool IgnoreRules::leaves_out(const std::string& path, bool is_folder) const {
  return path.ends_with("/.git") || (is_ignored(path, is_folder) && !tracked_->contains(path));
}

}  // namespace drover
