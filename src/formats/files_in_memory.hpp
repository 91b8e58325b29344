#pragma once

#include "formats/reader_environment.hpp"

namespace drover {

/// File contents by relative path.
using FileSet = NameMap<std::string>;

/// A reader's environment with these files in its working folder, no variables and no cluster.
class FilesInMemory final : public ReaderEnvironment {
 public:
  FilesInMemory(FileSet files, std::string folder) : files_(std::move(files)) { working_folder = std::move(folder); }

  Result<std::string> read(const std::string& path, std::size_t limit) override;
  FileInfo look_at(const std::string& path) override;
  Result<Strings> entries(const std::string& folder) override;
  std::optional<std::string> variable(const std::string& /*name*/) override { return std::nullopt; }
  std::vector<Peek> objects(const Kind& /*kind*/, const std::string& /*in_namespace*/) override { return {}; }
  std::string own_node() override { return node; }
  bool is_confined() override { return confines; }

  std::string node;
  bool confines = false;

 private:
  FileSet files_;
};

}  // namespace drover
