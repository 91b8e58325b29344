#include "support/reading.hpp"

namespace drover {

Reading::Reading(const std::string& text, NameMap<std::string> others, const std::string& own_node,
                 ReadOptions options) {
  others["f.yaml"] = text;
  FilesInMemory machine(std::move(others), "/p");
  machine.node = own_node;
  Conversion conversion(machine, std::move(options));
  const auto claims = read_sources(conversion, {"f.yaml"});
  if (claims) check_documents(conversion);
  if (const Result<> verdict = claims ? conversion.diagnostics.result() : Failure(claims.error()); !verdict) {
    errors = verdict.error().causes.empty() ? verdict.error().message : "";
    for (const Cause& cause : verdict.error().causes) errors += (errors.empty() ? "" : "\n") + cause.message;
  }
  warnings = join(conversion.diagnostics.warnings(), "\n");
  notes = join(conversion.diagnostics.notes, "\n");
  for (const Document& document : conversion.documents)
    documents[qualified(document.kind(), document.name())] = document.body;
}

json::value Reading::at(std::string_view title, std::string_view path) const {
  if (!errors.empty()) throw std::runtime_error(errors);
  const json::value* document = lookup(documents, title);
  std::string pointer = fmt::format("/{}", path);
  std::ranges::replace(pointer, '.', '/');
  std::error_code error;
  const json::value* found = document == nullptr ? nullptr : document->find_pointer(pointer, error);
  return found == nullptr ? json::value() : *found;
}

}  // namespace drover
