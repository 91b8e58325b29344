#include "controllers/syncs/checkout.hpp"

#include <algorithm>
#include <filesystem>

#include "formats/sources.hpp"
#include "io/files.hpp"
#include "model/definition.hpp"

namespace drover {
namespace {

constexpr std::string_view checkout_root = "/drover-checkout";

/// A path of the checkout is on no node, and would be mounted as an empty folder.
void refuse_paths_of_checkout(Conversion& conversion) {
  for (const Document& document : conversion.documents) {
    for (const Peek volume : Peek(document.body)["spec"]["template"]["volumes"].items()) {
      const std::string path = volume["hostPath"]["path"].text();
      if (is_within(path, checkout_root))
        conversion.diagnostics.refuse(
            fmt::format("{}: {} is a path of the repository, which no node has; bind it read-only, from inside the "
                        "project's folder, and keep it under 512 KiB",
                        document.place_of("spec.template.volumes"), quote(conversion.environment.shown(path))));
    }
  }
}

void refuse_work_of_a_machine(Conversion& conversion, Checkout& checkout) {
  for (const Build& build : conversion.builds) {
    // With a registry or an owner in its name, it is taken to have been built and pushed elsewhere.
    if (!cut(build.image, '/'))
      conversion.diagnostics.refuse(fmt::format(
          "{}: a Sync builds nothing; push the image from your CI, and give its whole name under image", build.place));
  }
  for (const Seed& seed : conversion.seeds) {
    if (!checkout.is_blank(seed.source))
      conversion.diagnostics.refuse(
          fmt::format("{}: a Sync fills no Volume, so {} cannot be mounted like this; add :ro and keep it under 512 "
                      "KiB, or put it into the image",
                      seed.place, quote(checkout.shown(seed.source))));
  }
  refuse_paths_of_checkout(conversion);
}

}  // namespace

Checkout::Checkout(std::string folder, const Sync& sync, NameMap<std::string> variables, bool is_for_project)
    : variables_(std::move(variables)), is_for_project_(is_for_project) {
  std::error_code error;
  const std::filesystem::path real = std::filesystem::canonical(folder, error);
  folder_ = error ? std::move(folder) : real.string();
  working_folder = qualified(checkout_root, sync.meta.name);
  ns = sync.meta.ns;
}

std::optional<std::string> Checkout::real_path(const std::string& path) {
  const std::string whole = resolve(working_folder, path);
  if (!is_within(whole, working_folder) || cut(whole, '\0')) return std::nullopt;
  std::error_code error;
  const std::filesystem::path real =
      std::filesystem::canonical(qualified(folder_, path_below(whole, working_folder)), error);
  return !error && is_within(real.string(), folder_) ? std::optional(real.string()) : std::nullopt;
}

Result<std::string> Checkout::read(const std::string& path, std::size_t limit) {
  const std::optional<std::string> real = real_path(path);
  const Result<std::string> bytes = real ? read_file(*real, limit) : fail(Code::not_found, "");
  return bytes ? bytes
               : fail(Code::not_found, "the repository has no file {}", quote(shown(resolve(working_folder, path))));
}

FileInfo Checkout::look_at(const std::string& path) {
  const std::string whole = resolve(working_folder, path);
  std::error_code error;
  const std::optional<std::string> parent = real_path(folder_of(whole));
  const bool is_link = parent && std::filesystem::is_symlink(qualified(*parent, last_part_of(whole)), error);
  const std::optional<std::string> real = real_path(whole);
  if (!real) return {is_link ? FileInfo::Sort::other : FileInfo::Sort::missing, is_link};
  // Git knows only whether a file is executable.
  const bool is_executable = (std::filesystem::status(*real, error).permissions() &
                              std::filesystem::perms::owner_exec) != std::filesystem::perms::none;
  return {is_folder(*real) ? FileInfo::Sort::folder : FileInfo::Sort::file, is_link, is_executable ? 0755 : 0644};
}

Result<Strings> Checkout::entries(const std::string& folder) {
  const std::optional<std::string> real = real_path(folder);
  const Result<Strings> names = real ? names_in_folder(*real) : fail(Code::not_found, "");
  return names
             ? names
             : fail(Code::not_found, "the repository has no folder {}", quote(shown(resolve(working_folder, folder))));
}

bool Checkout::is_blank(const std::string& path) {
  const FileInfo facts = look_at(path);
  if (facts.is_link || facts.sort != FileInfo::Sort::folder)
    return facts.sort == FileInfo::Sort::missing || is_placeholder_file(path);
  return std::ranges::all_of(entries(path).value_or(Strings()),
                             [&](const std::string& name) { return is_blank(qualified(path, name)); });
}

std::optional<std::string> Checkout::variable(const std::string& name) {
  const std::string* value = lookup(variables_, name);
  return value == nullptr ? std::nullopt : std::optional(*value);
}

std::vector<Peek> Checkout::objects(const Kind& kind, const std::string& in_namespace) {
  return Peek(lists[{definition_name_of(kind), in_namespace}]).items();
}

Result<CommitDocuments> read_commit(Checkout& checkout, const Sync& sync, const std::string& commit) {
  Conversion conversion(checkout,
                        {.name = sync.meta.name, .profiles = sync.spec.profiles, .arguments = sync.spec.arguments});
  TRY_LET(claims, read_sources(conversion, sync.spec.paths.empty() ? Strings{"."} : sync.spec.paths));
  refuse_work_of_a_machine(conversion, checkout);
  TRY(conversion.diagnostics.result());

  CommitDocuments read{{{"items", json::array()}}, std::move(conversion.documents), conversion.diagnostics.warnings()};
  for (Document& document : read.documents) array_at(read.body, "items").emplace_back(std::move(document.body));
  for (StackRequest& claim : claims) {
    claim.commit = commit;
    // A Compose project is known by its source.
    if (claim.format != Format::compose) claim.source = sync.spec.url;
    if (!claim.items.empty()) array_at(read.body, "stacks").push_back(parse_json(encode(claim)).value());
  }
  return read;
}

}  // namespace drover
