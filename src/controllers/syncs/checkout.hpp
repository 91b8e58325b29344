#pragma once

#include <deque>
#include <memory>

#include "formats/document.hpp"
#include "formats/reader_environment.hpp"
#include "model/stack.hpp"
#include "model/sync.hpp"

namespace drover {

/// The files of a commit, as a reader's whole machine. They are at a path of their own, and nothing else is anywhere,
/// so no name in them, and no link, leads to a file of the server. It can be used on any thread.
class Checkout final : public ReaderEnvironment {
 public:
  /// `folder` has the files. `variables` stand for the environment.
  Checkout(std::string folder, const Sync& sync, NameMap<std::string> variables, bool is_for_project);

  Result<std::string> read(const std::string& path, std::size_t limit) override;
  FileInfo look_at(const std::string& path) override;
  Result<Strings> entries(const std::string& folder) override;
  std::optional<std::string> variable(const std::string& name) override;
  /// It answers from `lists`, and adds to those the ones that it lacks, as null.
  std::vector<Peek> objects(const Kind& kind, const std::string& in_namespace) override;
  std::string own_node() override { return ""; }
  bool is_confined() override { return is_for_project_; }

  /// Whether the path is missing, or has nothing but folders and the files that keep those in git.
  bool is_blank(const std::string& path);

  /// The cluster's objects, by their kind's `PLURAL.GROUP` and by namespace.
  std::map<std::pair<std::string, std::string>, json::value> lists;

 private:
  /// Where it is on the server, with its links followed. Nothing if that is outside the checkout.
  std::optional<std::string> real_path(const std::string& path);

  std::string folder_;
  NameMap<std::string> variables_;
  bool is_for_project_;
};

/// A commit as the body of an apply.
struct CommitDocuments {
  json::object body;
  /// For each document, where each of its fields stands.
  std::deque<Document> documents;
  Strings warnings;
};

/// Reads the Sync's paths as `drover apply` would. What only a person's machine can do is refused: building an image,
/// and filling a Volume.
Result<CommitDocuments> read_commit(Checkout& checkout, const Sync& sync, const std::string& commit);

}  // namespace drover
