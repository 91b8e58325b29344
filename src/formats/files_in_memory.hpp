#pragma once

#include "formats/surroundings.hpp"

namespace drover {

/// By their paths from some folder.
using FileSet = NameMap<std::string>;

/// Surroundings that have these files in their working folder, and no variables and no cluster.
class FilesInMemory final : public Surroundings {
 public:
  FilesInMemory(FileSet files, std::string folder) : files_(std::move(files)) { working_folder = std::move(folder); }

  Result<std::string> read(const std::string& path, std::size_t limit) override;
  FileFacts look_at(const std::string& path) override;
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
