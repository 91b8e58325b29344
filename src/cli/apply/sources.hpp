#pragma once

#include "cli/client/client.hpp"
#include "cli/commands.hpp"
#include "formats/sources.hpp"

namespace drover {

/// This machine, and the cluster behind a client if there is one.
class LocalEnvironment final : public ReaderEnvironment {
 public:
  explicit LocalEnvironment(Client* client);

  Result<std::string> read(const std::string& path, std::size_t limit) override;
  FileInfo look_at(const std::string& path) override;
  Result<Strings> entries(const std::string& folder) override;
  std::optional<std::string> variable(const std::string& name) override;

  /// Readers cannot wait, so these three answer from what has been fetched, and note what has not.
  std::vector<Peek> objects(const Kind& kind, const std::string& in_namespace) override;
  std::string own_node() override;
  bool is_confined() override;
  /// Fetches what the readers asked for and did not get. Returns true if there was any, so that the files must be read
  /// again.
  Task<Result<bool>> fetch_wanted();

 private:
  Peek answer_to(const std::string& path);

  Client* client_;
  /// By their paths in the API. Null until fetched.
  NameMap<json::value> answers_;
  /// What can be read only once, such as standard input.
  NameMap<std::string> streams_;
};

/// Some files, as Drover's documents.
struct Sources {
  std::unique_ptr<LocalEnvironment> machine;
  std::unique_ptr<Conversion> conversion;
  /// By a document's `source`.
  std::vector<StackRequest> claims;
};

/// Reads and converts the files. With a null `client`, the readers know nothing of the cluster.
Task<Result<Sources>> read_files(Client* client, FileOptions options, ReadOptions how = {});
/// Reads the same files anew, standard input too.
Task<Result<>> read_again(Sources& sources, const Strings& files, ReadOptions how);

/// Adds the NAME=VALUE words of `--set` to `values`.
Result<> take_settings(const Strings& settings, NameMap<std::string>& values);

/// Checks the documents and prints them, as Kubernetes' if that is the `target`.
Result<> print_converted(Conversion& conversion, std::string_view target, bool is_strict);

/// Prints warnings and notes to standard error. If `is_strict`, any warning is an error.
Result<> print_diagnostics(const Strings& warnings, const Strings& notes, bool is_strict);

}  // namespace drover
