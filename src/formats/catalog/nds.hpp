#pragma once

#include "formats/files_in_memory.hpp"
#include "formats/given.hpp"

namespace drover::catalog {

/// Where a catalog of NDS Labs has the names of its tags.
inline constexpr const char* nds_vocabulary = "vocab/tags.json";

/// An NDS Labs service spec as an entry of our own format. What is wrong with it goes to the Diagnostics.
Result<YamlNode::Ptr> from_nds(const YamlNode::Ptr& spec, const FileSet& files, Diagnostics& diagnostics);

/// The start of the variables that give a port of another service: `MONGO_PORT_27017_TCP`.
std::string link_variable(std::string_view key, std::string_view port);
/// `text` in capitals, with `_` for every character that is not a letter or a digit.
std::string variable_name(std::string_view text);

}  // namespace drover::catalog
