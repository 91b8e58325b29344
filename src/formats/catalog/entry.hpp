#pragma once

#include "formats/files_in_memory.hpp"
#include "formats/given.hpp"
#include "model/catalog.hpp"

namespace drover::catalog {

/// The size limit for all the files of one entry together.
inline constexpr std::size_t largest_entry = 256U << 10U;

struct Entry {
  /// The caller fills in `spec.catalog` and `spec.signed_by`.
  EntrySpec spec;
  /// The entry in Drover's format, whichever format it was written in.
  YamlNode::Ptr root;
  /// The documents of each file of its `body`.
  std::vector<std::vector<YamlNode::Ptr>> body;
  bool is_nds = false;
  /// The entry's name and version are in its text, and do not come from its file name or image tag.
  bool names_itself = false;
  Strings warnings;
};

/// Whether a document is meant to be an entry, and is not some other file that lies among them.
bool looks_like_entry(const YamlNode& document);

/// Reads `file`, and those of `files` that it names. `labelled_image` is the image that it is a label of, if any.
Result<Entry> read_entry(const std::string& file, const FileSet& files, const std::string& labelled_image = "");
/// Parses an entry again from the files that its CatalogEntry stores.
Result<Entry> read_again(const EntrySpec& spec);

}  // namespace drover::catalog
