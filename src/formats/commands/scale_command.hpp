#pragma once

#include "model/scale_request.hpp"

namespace drover {

struct ScaleWords {
  std::vector<ScaleItem> items;
  /// The words that are not about an item, in order.
  Strings rest;
};

/// Reads the `-f`, `-n`, `-e` and `-l` of one or more items, with `;` between the items. `shared` are flags and values
/// that count for each.
Result<ScaleWords> read_scale_words(const Strings& words, const Strings& shared = {});

/// Reads cattle's scale file. An error starts with `file:line:column:`.
Result<std::vector<ScaleItem>> read_scale_file(std::string_view bytes, std::string_view file);

/// Reads the body of cattle's `POST /scale`.
Result<std::vector<ScaleItem>> read_scale_body(const json::object& body);

/// The document of a request that is yet to be made.
json::object scale_document(const std::string& name, const std::string& ns, const ScaleSpec& spec);

}  // namespace drover
