#pragma once

#include "formats/files_in_memory.hpp"
#include "formats/given.hpp"
#include "model/catalog.hpp"

namespace drover::catalog {

/// All the files of one entry together.
inline constexpr std::size_t largest_entry = 256U << 10U;

struct Entry {
  /// Its `catalog` and `signed_by` are for the caller to fill in.
  EntrySpec spec;
  /// In our own format, whichever it was written in.
  YamlNode::Ptr root;
  /// The documents of each file of its `body`.
  std::vector<std::vector<YamlNode::Ptr>> body;
  bool is_nds = false;
  /// Its name and version are in its text, and do not come from where it lies.
  bool names_itself = false;
  Strings warnings;
};

/// Whether a document is meant to be an entry, and is not some other file that lies among them.
bool looks_like_entry(const YamlNode& document);

/// Reads `file`, and those of `files` that it names. `labelled_image` is the image that it is a label of, if any.
Result<Entry> read_entry(const std::string& file, const FileSet& files, const std::string& labelled_image = "");
/// From what a CatalogEntry holds.
Result<Entry> read_again(const EntrySpec& spec);

}  // namespace drover::catalog
