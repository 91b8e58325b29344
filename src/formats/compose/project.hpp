#pragma once

#include "formats/compose/variables.hpp"
#include "formats/conversion.hpp"

namespace drover::compose {

/// A parsed Compose file.
struct File {
  /// Where relative paths start, if this is the project's first file.
  std::string folder;
  std::vector<YamlNode::Ptr> documents;
};

/// The folder and the variables that apply to the values from one file.
struct FileContext {
  std::string folder;
  Lookup variable;
};

/// Some files as one document: interpolated, merged, and with `extends` and `include` carried out.
struct Project {
  std::string name;
  /// The folder of the project's first file.
  std::string folder;
  YamlNode::Ptr root;
  Strings profiles;
  std::map<const std::string*, FileContext> contexts;

  const FileContext& context_of(const Given& value) const { return contexts.at(value.node()->file.get()); }
};

/// Whether a document has the look of a Compose file.
bool is_compose(const YamlNode& document);
/// The files that Compose would take in a folder: those of COMPOSE_FILE, or the usual one and its override.
/// None if there is none.
Strings usual_files_in(ReaderEnvironment& environment, const std::string& folder);

/// Nothing if the Diagnostics have an error that makes it pointless to go on.
std::optional<Project> load_project(Conversion& conversion, const std::vector<File>& files);

/// Reads an env file, and reports what is wrong in it at `naming`.
NameMap<std::string> values_in(Conversion& conversion, const std::string& path, const Given& naming,
                               const Lookup& outer, Quoting quoting = Quoting::as_in_a_shell);

}  // namespace drover::compose
