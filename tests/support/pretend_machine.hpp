#pragma once

#include <set>

#include "formats/surroundings.hpp"

namespace drover {

/// Files and variables in memory, with no cluster. Its working folder is /p.
class PretendMachine final : public Surroundings {
 public:
  explicit PretendMachine(NameMap<std::string> its_files) : files(std::move(its_files)) { working_folder = "/p"; }

  Result<std::string> read(const std::string& path, std::size_t limit) override {
    const std::string* bytes = lookup(files, shown(resolve(working_folder, path)));
    return bytes == nullptr ? fail(Code::not_found, "cannot read {}", path)
                            : Result<std::string>(bytes->substr(0, limit + 1));
  }
  FileFacts look_at(const std::string& path) override {
    if (read(path, 0)) return {FileFacts::Sort::file, false, 0644};
    return {entries(path).value_or(Strings()).empty() ? FileFacts::Sort::missing : FileFacts::Sort::folder, false,
            0755};
  }
  Result<Strings> entries(const std::string& folder) override {
    const std::string start = resolve(working_folder, folder);
    std::set<std::string> names;
    for (const auto& [name, bytes] : files) {
      const std::string path = resolve(working_folder, name);
      if (path != start && is_within(path, start))
        names.emplace(split(path.substr(start == "/" ? 1 : start.size() + 1), '/').front());
    }
    return Strings(names.begin(), names.end());
  }
  std::optional<std::string> variable(const std::string& name) override {
    return variables.contains(name) ? std::optional(variables[name]) : std::nullopt;
  }
  std::vector<Peek> objects(const Kind& /*kind*/, const std::string& /*in_namespace*/) override { return {}; }
  std::string own_node() override { return node; }
  bool is_confined() override { return false; }

  /// By their paths from the working folder.
  NameMap<std::string> files;
  NameMap<std::string> variables;
  std::string node;
};

}  // namespace drover
