#include "catalog/index.hpp"

#include <algorithm>

#include "io/digest.hpp"

namespace drover::catalog {

Result<Index> Index::parse(std::string_view text) {
  const json::object document = parse_json_object(text).value_or(json::object());
  const Peek given(document);
  if (given["format"].integer() < 1 || given["serial"].integer() < 1)
    return fail(Code::invalid, "{} is not a catalog's index; drover catalog publish writes one", index_file);
  if (given["format"].integer() > 1)
    return fail(Code::invalid, "{} is in a format that needs a later Drover", index_file);
  Index index{given["serial"].integer(), given["files"].texts()};
  if (index.files.size() > most_catalog_files)
    return fail(Code::too_large, "{} lists more than the limit of {} files", index_file, most_catalog_files);
  for (const auto& [name, hash] : index.files) {
    if (name.empty() || check_inner_path(name))
      return fail(Code::invalid, "{} lists {}, which is not a path inside the catalog", index_file, quote(name));
  }
  for (const auto& entry : given["images"].members()) {
    const NameMap<std::string>& pins = index.images[entry.key()] = Peek(entry.value()).texts();
    if (!std::ranges::all_of(pins, [](const auto& pin) { return is_digest(pin.second); }))
      return fail(Code::invalid, "{} gives an image something else than a digest", index_file);
  }
  return index;
}

std::string Index::text() const {
  json::object whole{{"format", 1}, {"serial", serial}, {"files", string_map(files)}};
  for (const auto& [file, pins] : images) object_at(whole, "images")[file] = string_map(pins);
  return std::string(trim(to_indented_json(whole))) + "\n";
}

}  // namespace drover::catalog
