#include "cli/apply/sources.hpp"
#include "cli/output.hpp"
#include "formats/to_kubernetes/writer.hpp"

namespace drover {

Result<> print_converted(Conversion& conversion, std::string_view target, bool is_strict) {
  Diagnostics& diagnostics = conversion.diagnostics;
  check_documents(conversion);
  std::vector<json::object> documents;
  if (target != "kubernetes") {
    for (const Document& document : conversion.documents) documents.push_back(document.body);
  } else if (diagnostics.result()) {
    documents = to_kubernetes::write(conversion);
  }
  const Result<> told = print_diagnostics(diagnostics.warnings(), diagnostics.notes, is_strict);
  TRY(diagnostics.result());
  TRY(told);
  for (const json::object& document : documents)
    print(fmt::format("{}{}", &document == &documents.front() ? "" : "---\n", to_yaml(document, YamlStyle::compact)));
  return {};
}

Exit run_convert(FileOptions options, std::string target, bool is_strict) {
  CO_TRY_LET(sources, co_await read_files(nullptr, std::move(options)));
  for (const Build& build : sources.conversion->builds)
    sources.conversion->diagnostics.notes.push_back(
        fmt::format("{}: note: {} is not built here; apply builds it from the Compose file", build.place, build.image));
  CO_TRY(print_converted(*sources.conversion, target, is_strict));
  co_return exit_code::done;
}

}  // namespace drover
