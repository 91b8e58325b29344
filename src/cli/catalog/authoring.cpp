#include <unistd.h>

#include "base/waiting.hpp"
#include "catalog/index.hpp"
#include "catalog/minisign.hpp"
#include "catalog/vetting.hpp"
#include "cli/apply/sources.hpp"
#include "cli/catalog/catalog_commands.hpp"
#include "cli/objects/registry_logins.hpp"
#include "cli/output.hpp"
#include "formats/catalog/nds.hpp"
#include "io/files.hpp"
#include "io/terminal.hpp"
#include "model/image.hpp"
#include "web/registry.hpp"

namespace drover {
namespace {

constexpr std::size_t largest_key_file = 4096;

/// With `only`, the problems of other files are passed over.
Result<catalog::Vetted> check_files(const FileSet& files, Strings keys, const std::string& only, bool is_strict) {
  Catalog trial;
  trial.meta.name = "this";
  trial.spec.keys = std::move(keys);
  Result<catalog::Vetted> vetted = catalog::vet(trial, {files}, {});
  if (!vetted) return fail(Code::invalid, "{}", vetted.error().message);
  const auto is_other = [&](std::string_view text) { return !text.starts_with(only); };
  std::erase_if(vetted->warnings, is_other);
  std::erase_if(vetted->passed_over, is_other);
  std::erase_if(vetted->entries, [&](const auto& entry) { return is_other(entry.second.file); });
  Strings notes;
  if (!vetted->passed_over.empty())
    notes.push_back(fmt::format("note: not taken for entries: {}", join_some(vetted->passed_over, 10)));
  const Result<> told = print_diagnostics(vetted->warnings, notes, is_strict);
  Error broken{Code::invalid};
  for (const CatalogProblem& problem : vetted->status.problems) {
    if (!is_other(problem.file)) broken.causes.push_back({"", broken.message = problem.message});
  }
  if (!broken.causes.empty()) return Failure(std::move(broken));
  if (vetted->entries.empty())
    return fail(Code::invalid, "there is no entry; one has a version, a description and an image");
  return told ? std::move(vetted) : Failure(told.error());
}

Result<std::string> ask_for_password() {
  if (is_terminal(STDIN_FILENO)) return ask_in_secret("Password: ");
  TRY_LET(text, read_all(STDIN_FILENO, "standard input", largest_key_file));
  return std::string(split(text, '\n').front());
}

Result<catalog::SigningKey> open_key(const std::string& file) {
  Result<catalog::SigningKey> key = read_file(file, largest_key_file).and_then([](const std::string& text) {
    return catalog::SigningKey::open(text, ask_for_password);
  });
  return key ? std::move(key) : fail(Code::bad_request, "--key {}: {}", file, key.error().message);
}

Task<Result<std::string>> present_digest_of(std::string image) {
  CO_TRY_LET(login, co_await dockers_login_at(registry_of(image)));
  Registry registry(registry_of(image), login, catalog::guarded_dial({}));
  const auto [repository, tag] = repository_and_reference(image);
  CO_TRY_LET(manifest, co_await with_timeout(1min, registry.manifest_of(repository, tag)));
  co_return manifest.digest;
}

/// By an entry's file, the digest of each of its images.
using EntryPins = NameMap<NameMap<std::string>>;

Task<Result<EntryPins>> resolve_images(const catalog::Entries& entries) {
  EntryPins pins;
  NameMap<std::string> digests;
  for (const auto& [name, entry] : entries) {
    for (const std::string& image : catalog::images_of(entry, entries)) {
      if (!digests.contains(image)) {
        const Result<std::string> digest = co_await present_digest_of(image);
        if (!digest)
          co_return fail(Code::failed, "{}: cannot pin {}: {}; push it first, or publish with --no-pin", entry.file,
                         image, digest.error().message);
        say(fmt::format("{} is pinned to {}", image, digests[image] = *digest));
      }
      pins[entry.file][image] = digests[image];
    }
  }
  co_return pins;
}

catalog::Index index_for(const FileSet& files, const catalog::Entries& entries, EntryPins pins, std::int64_t now) {
  catalog::Index index{.images = std::move(pins)};
  const auto list = [&](const std::string& name) {
    if (const std::string* bytes = lookup(files, name)) index.files[name] = catalog::sha256_of(*bytes);
  };
  list(catalog::nds_vocabulary);
  for (const auto& [name, entry] : entries) {
    for (const auto& [file, bytes] : entry.files) {
      list(file);
      list(file + catalog::signature_ending);
    }
  }
  const catalog::Index earlier =
      catalog::Index::parse(files.contains(catalog::index_file) ? files.at(catalog::index_file) : "")
          .value_or(catalog::Index());
  // By the clock, so that it rises even where the earlier index is not at hand.
  index.serial = earlier.files == index.files && earlier.images == index.images ? earlier.serial
                                                                                : std::max(earlier.serial + 1, now);
  return index;
}

}  // namespace

Result<Strings> public_keys_from(const Strings& words) {
  Strings keys;
  for (const std::string& word : words) {
    Result<std::string> key = catalog::public_key_in(word);
    if (!key) key = read_file(word, largest_key_file).and_then(catalog::public_key_in);
    if (!key) return fail(Code::bad_request, "--key {}: {}", word, key.error().message);
    keys.push_back(*key);
  }
  return keys;
}

Exit run_catalog_check(std::string path, Strings keys, bool is_strict) {
  if (!exists(path)) co_return fail(Code::bad_request, "there is no file or folder {}", quote(path));
  const bool is_whole = is_folder(path);
  CO_TRY_LET(trusted, public_keys_from(keys));
  CO_TRY_LET(files, catalog::read_folder(is_whole ? path : cut(path, '/') ? folder_of(path) : "."));
  CO_TRY_LET(vetted, check_files(files, trusted, is_whole ? "" : last_part_of(path), is_strict));
  for (const auto& [name, entry] : vetted.entries) say(fmt::format("{} {} is good", name, entry.version));
  co_return exit_code::done;
}

Exit run_catalog_publish(std::string folder, std::string key, bool skips_pins) {
  if (!is_folder(folder)) co_return fail(Code::bad_request, "there is no folder {}", quote(folder));
  CO_TRY_LET(files, catalog::read_folder(folder));
  if (files.contains(catalog::index_file) && !catalog::Index::parse(files[catalog::index_file]))
    co_return fail(Code::bad_request, "{} is something else than a catalog's index, and would be overwritten",
                   qualified(folder, catalog::index_file));
  CO_TRY_LET(vetted, check_files(files, {}, "", false));
  const std::int64_t now =
      std::chrono::floor<std::chrono::seconds>((co_await CurrentLoop()).now()).time_since_epoch().count();
  CO_TRY_LET(pins, skips_pins ? EntryPins() : co_await resolve_images(vetted.entries));
  const catalog::Index index = index_for(files, vetted.entries, std::move(pins), now);
  const std::string path = qualified(folder, catalog::index_file);
  std::string signer;
  if (!key.empty()) {
    CO_TRY_LET(opened, open_key(key));
    signer = opened.public_key();
    CO_TRY(update_file(path + catalog::signature_ending, opened.sign(index.text(), catalog::index_file, now), 0644));
  }
  CO_TRY_LET(is_new, update_file(path, index.text(), 0644));
  say(fmt::format("{} lists {} with the serial {}{}", path, counted(std::ssize(index.files), "file"), index.serial,
                  signer.empty() ? "" : ", and is signed for the key " + signer));
  if (is_new && key.empty() && exists(path + catalog::signature_ending))
    say_to_stderr(fmt::format("warning: its signature no longer holds; give --key, or run minisign -Sm {}", path));
  co_return exit_code::done;
}

}  // namespace drover
