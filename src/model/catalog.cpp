#include "model/catalog.hpp"

#include <re2/re2.h>

#include "base/encoding.hpp"
#include "model/config.hpp"
#include "model/git_url.hpp"
#include "model/hook_url.hpp"
#include "model/volume.hpp"

namespace drover {
namespace {

bool starts_with_one_of(std::string_view text, std::string_view starts) {
  return std::ranges::any_of(split(starts, ' '), [text](std::string_view start) { return text.starts_with(start); });
}

FieldError check_source(const CatalogSpec& spec) {
  if (printable(spec.source) != spec.source || spec.source.starts_with('-')) return "it is no path and no URL";
  if (spec.is_on_web()) {
    if (spec.source.starts_with("oci") != (spec.sort() == CatalogType::oci) || spec.sort() == CatalogType::folder)
      return "it does not go with the type";
    if (cut(split(spec.source, '/').at(2), '@')) return "it cannot hold a login; put that in a Secret";
    const Result<HookUrl> url = HookUrl::parse(spec.url(), "a catalog's URL");
    return url ? std::nullopt : FieldError(url.error().message);
  }
  if (spec.is_on_server() ? spec.sort() == CatalogType::folder || spec.sort() == CatalogType::git
                          : spec.sort() == CatalogType::git && cut(spec.source, ':'))
    return std::nullopt;
  return "write an absolute path, a git URL, the http or https URL of an index, or oci://REGISTRY/PATH";
}

void check_catalog(const Catalog& catalog, ValidationErrors& faults) {
  const CatalogSpec& spec = catalog.spec;
  if (const FieldError objection = check_short_name(catalog.meta.name)) faults.add("metadata.name", *objection);
  if (catalog.meta.name == starter_catalog) faults.add("metadata.name", "the built-in catalog has this name");
  if (const FieldError objection = check_source(spec)) faults.add("spec.source", *objection);
  if (!spec.ref.empty() && spec.sort() != CatalogType::git) faults.add("spec.ref", "it is only for git");
  if (!spec.path.empty() && spec.sort() != CatalogType::git) faults.add("spec.path", "it is only for git");
  if (!spec.secret.empty() && spec.is_on_server()) faults.add("spec.secret", "a path needs no login");
  if (spec.interval && *spec.interval < 1s) faults.add("spec.interval", "it must be 1s or more");
  if (!spec.secret.empty() && spec.url().starts_with("http://"))
    faults.warn("spec.secret", "the login is sent unencrypted");
}

void check_keys(const Strings& keys, ValidationErrors& faults) {
  for (std::size_t i = 0; i < keys.size(); ++i) {
    const ValidationErrors::Inside inside(faults, i);
    const std::string bytes = from_base64(keys[i]).value_or("");
    if (bytes.size() != 42 || !bytes.starts_with("Ed"))
      faults.add("it is not a minisign public key, which is one line that starts with RW");
  }
}

FieldError check_limits(const EntryOption& option, double number) {
  if (option.least && number < static_cast<double>(*option.least))
    return fmt::format("it must be {} or more", *option.least);
  if (option.most && number > static_cast<double>(*option.most))
    return fmt::format("it must be {} or less", *option.most);
  return std::nullopt;
}

}  // namespace

bool CatalogSpec::is_on_web() const {
  return starts_with_one_of(source, "http:// https:// git+http:// git+https:// oci:// oci+http://");
}

CatalogType CatalogSpec::sort() const {
  if (type) return *type;
  if (starts_with_one_of(source, "oci:// oci+http://")) return CatalogType::oci;
  if (source.ends_with(".git") || source.ends_with(".git/") ||
      starts_with_one_of(source, "git+ git:// git@ ssh:// file://"))
    return CatalogType::git;
  return is_on_web() ? CatalogType::http : CatalogType::folder;
}

std::string CatalogSpec::url() const {
  if (source.starts_with("oci://")) return "https" + source.substr(3);
  if (source.starts_with('/')) return "file://" + source;
  return source.substr(starts_with_one_of(source, "git+ oci+") ? 4 : 0);
}

Duration CatalogSpec::usual_interval() const {
  return interval.value_or(is_on_server() ? 5s : sort() == CatalogType::oci ? 300s : 60s);
}

void CatalogSpec::describe(Fields<CatalogSpec>& fields) {
  fields
      .add("source", &CatalogSpec::source,
           "A git URL, the URL of an index, `oci://REGISTRY/PATH`, or a folder of the server.")
      .required();
  fields.add("type", &CatalogSpec::type, "Default: what the source looks like.");
  fields.add("ref", &CatalogSpec::ref, "A branch or a tag. Default: the repository's own.").check(check_git_ref);
  fields.add("path", &CatalogSpec::path, "The folder in the repository that has the entries.").check(check_inner_path);
  fields
      .add("keys", &CatalogSpec::keys, "Public keys of minisign. With any, only what one of them has signed is taken.")
      .check(check_keys);
  fields
      .add("secret", &CatalogSpec::secret,
           "A Secret with `username` and `password`, with `token`, or with `ssh-privatekey` and `known_hosts`.")
      .check(check_name);
  fields.add("interval", &CatalogSpec::interval,
             "Between refreshes. Default: 1m, or 5s for a path on the server and 5m for a registry.");
  fields.add("shared", &CatalogSpec::is_shared,
             "Every namespace may install from it. Only an admin may change such a one.");
}

void CatalogProblem::describe(Fields<CatalogProblem>& fields) {
  fields.add("file", &CatalogProblem::file, "The entry's.");
  fields.add("message", &CatalogProblem::message, "What is wrong with it.");
}

void SignedEntry::describe(Fields<SignedEntry>& fields) {
  fields.add("version", &SignedEntry::version, "A lower one is refused.");
  fields.add("time", &SignedEntry::time, "An earlier one is refused.");
}

void CatalogStatus::describe(Fields<CatalogStatus>& fields) {
  fields.add("observedGeneration", &CatalogStatus::observed_generation, "The generation that this status is about.");
  fields.add("updated", &CatalogStatus::updated, "When its entries last changed.");
  fields.add("entries", &CatalogStatus::entries, "How many can be installed.").always();
  fields.add("serial", &CatalogStatus::serial, "That of the latest signed index. A lower one is refused.");
  fields.add("indexDigest", &CatalogStatus::index_digest, "That index's SHA-256.");
  fields.add("signedEntries", &CatalogStatus::signed_entries,
             "For each entry that is signed by itself, the latest `version`, and `time` in a signature.");
  fields.add("failure", &CatalogStatus::failure, "Why the last refresh changed nothing.");
  fields.add("problems", &CatalogStatus::problems,
             "Entries that are broken or refused. The last good copy of each stays.");
}

std::string Catalog::standing() const {
  if (status.observed_generation != meta.generation) return "Refreshing";
  if (!status.failure.empty()) return status.entries > 0 ? "Stale" : "Failed";
  return status.problems.empty() ? "Ready" : counted(std::ssize(status.problems), "problem");
}

const Kind& Catalog::info() {
  static const Kind kind{"drover.dev",
                         "v1",
                         "Catalog",
                         "catalogs",
                         {},
                         true,
                         "A source of services to install, which the server keeps a copy of.",
                         make};
  return kind;
}

void Catalog::describe(Fields<Catalog>& fields) {
  fields.add("spec", &Catalog::spec, "Where it is, and whom to trust.").required();
  fields.add("status", &Catalog::status, "Written by Drover.").always();
  fields.rule(check_catalog);
}

const Kind* EntryOption::kind() const {
  if (type == OptionType::volume) return &Volume::info();
  if (type == OptionType::secret) return &Secret::info();
  return type == OptionType::config_map ? &ConfigMap::info() : nullptr;
}

FieldError EntryOption::object_to(const std::string& value) const {
  const std::string shown = type == OptionType::password ? "it" : quote(value);
  if (!is_utf8(value) || cut(value, '\0')) return "it is not text";
  if (!choices.empty() && std::ranges::count(choices, value) == 0)
    return fmt::format("{} is not one of {}", shown, join(choices, ", "));
  if (!pattern.empty() && !RE2::FullMatch(value, RE2(pattern, RE2::Quiet)))
    return fmt::format("{} does not match {}", shown, pattern);
  if (type == OptionType::boolean && !truth_of(value)) return shown + " is neither yes nor no";
  if (type == OptionType::integer && !parse_integer(value)) return shown + " is not a whole number";
  if (type == OptionType::number && !RE2::FullMatch(value, R"(-?\d{1,30}(\.\d{1,30})?)"))
    return shown + " is not a number";
  if (type == OptionType::integer || type == OptionType::number) return check_limits(*this, std::stod(value));
  if (type == OptionType::password && value.empty()) return "it must not be empty";
  return kind() == nullptr ? std::nullopt : check_name(value);
}

void EntryOption::describe(Fields<EntryOption>& fields) {
  fields.add("name", &EntryOption::name, "For `--set`.").always();
  fields.add("type", &EntryOption::type, "The last three name an object of the namespace.").always();
  fields.add("description", &EntryOption::description, "For whoever is asked.");
  fields.add("default", &EntryOption::usual, "It may hold placeholders.");
  fields.add("choices", &EntryOption::choices, "The only values that it may have.");
  fields.add("pattern", &EntryOption::pattern, "A regular expression for the whole value.");
  fields.add("min", &EntryOption::least, "For a number.");
  fields.add("max", &EntryOption::most, "For a number.");
  fields.add("required", &EntryOption::is_required, "It must have a value.");
  fields.add("fixed", &EntryOption::is_fixed, "Only entries may set it.");
  fields.add("once", &EntryOption::is_set_once, "It cannot be changed after the install.");
  fields.add("when", &EntryOption::when, "It exists only while these others have one of these values.");
}

void EntryDependency::describe(Fields<EntryDependency>& fields) {
  fields.add("name", &EntryDependency::name, "For placeholders, `--set` and `--with`.").always();
  fields.add("entry", &EntryDependency::entry, "One of the same catalog, or CATALOG/ENTRY.");
  fields.add("optional", &EntryDependency::is_optional, "It is installed only if it is asked for.");
  fields.add("set", &EntryDependency::settings, "Values for its options.");
}

const EntryOption* EntrySpec::option(std::string_view option_name) const {
  const auto found = std::ranges::find(options, option_name, &EntryOption::name);
  return found == options.end() ? nullptr : &*found;
}

void EntrySpec::describe(Fields<EntrySpec>& fields) {
  fields.add("catalog", &EntrySpec::catalog, "The Catalog that it is from.");
  fields.add("name", &EntrySpec::name, "Inside that.");
  fields.add("version", &EntrySpec::version, "Its author's.");
  fields.add("title", &EntrySpec::title, "Its name, for people.");
  fields.add("description", &EntrySpec::description, "What it is.");
  fields.add("logo", &EntrySpec::logo, "A URL, or one of its files.");
  fields.add("homepage", &EntrySpec::homepage, "A URL.");
  fields.add("tags", &EntrySpec::tags, "For searching.");
  fields.add("image", &EntrySpec::image, "What it runs, unless it has a body.");
  fields.add("options", &EntrySpec::options, "In the order in which they are asked.");
  fields.add("dependencies", &EntrySpec::dependencies, "Entries that are installed with it, and start before it.");
  fields.add("signedBy", &EntrySpec::signed_by, "The id of the key whose signature was checked.");
  fields.add("digest", &EntrySpec::digest, "It changes when any of its files does.");
  fields.add("file", &EntrySpec::file, "Which of its files is the entry.");
  fields.add("files", &EntrySpec::files, "As they were fetched.");
  fields.add("labelledImage", &EntrySpec::labelled_image, "The image that it is a label of.");
  fields.add("pinnedImages", &EntrySpec::pinned_images, "The digests that its images had when it was published.");
  fields.add("imageConfig", &EntrySpec::image_config, "That image's ports, volumes and health check.");
}

std::string CatalogEntry::name_for(std::string_view catalog, std::string_view entry) {
  return fmt::format("{}.{}", catalog, entry);
}

const Kind& CatalogEntry::info() {
  static const Kind kind{"drover.dev",
                         "v1",
                         "CatalogEntry",
                         "catalogentries",
                         {"entry", "entries"},
                         true,
                         "The last good copy of one service of a Catalog.",
                         make};
  return kind;
}

void CatalogEntry::describe(Fields<CatalogEntry>& fields) {
  fields.add("spec", &CatalogEntry::spec, "Written by Drover.").always();
}

std::optional<bool> truth_of(std::string_view word) {
  const std::string lower = lowercase(word);
  if (is_among(lower, "true yes on y")) return true;
  return is_among(lower, "false no off n") ? std::optional(false) : std::nullopt;
}

FieldError check_pattern(const std::string& pattern) {
  const RE2 compiled(pattern, RE2::Quiet);
  return compiled.ok() ? std::nullopt : FieldError(compiled.error());
}

bool is_earlier_version(std::string_view one, std::string_view other) {
  const auto order_of = [](std::string_view version) {
    if (version.starts_with('v')) version.remove_prefix(1);
    const auto [release, trial] = cut(version, '-').value_or(std::pair(version, std::string_view()));
    std::vector<std::pair<std::int64_t, std::string_view>> parts;
    for (const std::string_view part : split(release, '.')) parts.emplace_back(parse_integer(part).value_or(-1), part);
    return std::tuple(parts, trial.empty(), trial.size(), trial);
  };
  return order_of(one) < order_of(other);
}

}  // namespace drover
