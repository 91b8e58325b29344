#include "formats/catalog/entry.hpp"

#include <filesystem>

#include "base/encoding.hpp"
#include "formats/catalog/nds.hpp"
#include "formats/catalog/placeholders.hpp"
#include "formats/conversion.hpp"

namespace drover::catalog {
namespace {

constexpr std::size_t longest_entry_name = 40;

bool is_word(std::string_view name) {
  return !name.empty() && name.size() <= 100 && std::ranges::all_of(name, [](char letter) {
    return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_' || letter == '-';
  });
}

FieldError check_entry_name(const std::string& name) {
  if (name.size() > longest_entry_name)
    return fmt::format("it is longer than the limit of {} characters", longest_entry_name);
  return check_short_name(name);
}

EntryOption option_in(const std::string& name, const Given& given) {
  EntryOption option{name};
  if (!is_word(name)) given.refuse("an option's name may have only letters, digits, - and _");
  if (given && !given.is_mapping()) option.usual = given.text();
  if (!given.is_mapping()) return option;
  const auto types = names_of(OptionType());
  const std::string type = given.guarded()["type"].choice(join({types.begin(), types.end()}, " "));
  if (!type.empty()) option.type = static_cast<OptionType>(std::ranges::find(types, type) - types.begin());
  option.description = given["description"].text();
  if (given["default"]) option.usual = given["default"].text();
  option.choices = given["choices"].texts();
  option.pattern = given["pattern"].text();
  option.least = given["min"].integer();
  option.most = given["max"].integer();
  option.is_required = given["required"].is_true();
  option.is_fixed = given["fixed"].is_true();
  option.is_set_once = given["once"].is_true();
  option.when = condition_in(given["when"]);
  if (const FieldError objection = check_pattern(option.pattern)) given["pattern"].refuse(*objection);
  if ((option.least || option.most) && !is_among(type, "integer number"))
    given.refuse("min and max need the type integer or number");
  if (option.usual && option.usual->find("${{") == std::string::npos) {
    if (const FieldError objection = option.object_to(*option.usual)) given["default"].refuse(*objection);
  }
  return option;
}

EntryDependency dependency_in(const std::string& name, const Given& given) {
  EntryDependency dependency{name, name};
  if (const FieldError objection = check_entry_name(name)) given.refuse(*objection);
  if (!given.is_mapping()) {
    dependency.entry = given.text(name);
    return dependency;
  }
  dependency.entry = given.guarded()["entry"].text(name);
  dependency.is_optional = given["optional"].is_true();
  dependency.settings = given["set"].text_map();
  return dependency;
}

class EntryReader {
 public:
  EntryReader(const std::string& file, const FileSet& files) : files_(files) { entry_.spec.file = file; }

  Result<Entry> read(const std::string& labelled_image) {
    EntrySpec& spec = entry_.spec;
    spec.labelled_image = labelled_image;
    const std::string* text = lookup(files_, spec.file);
    if (text == nullptr) return fail(Code::not_found, "there is no file {}", quote(spec.file));
    if (text->size() > largest_entry)
      return fail(Code::too_large, "{}: it is larger than the limit of {} KiB", spec.file, largest_entry >> 10U);
    spec.files[spec.file] = {*text};
    TRY_LET(documents, parse_yaml(*text, spec.file));
    if (documents.size() != 1) return fail(Code::invalid, "{}: an entry is one document", spec.file);
    entry_.is_nds = documents.front()->find("key") != nullptr;
    TRY_LET(root, entry_.is_nds ? from_nds(documents.front(), files_, diagnostics_) : documents.front());
    entry_.root = root;
    const Given whole = Given(diagnostics_, root, "").guarded();
    read_facts(whole);
    read_choices(whole);
    read_files(whole);
    whole.pass_over(
        "command args env ports volumes container workload service resources provides notes collocate sha256");
    diagnostics_.report_unread();
    if (!entry_.is_nds) check_references(whole);
    TRY(diagnostics_.result());
    entry_.warnings = diagnostics_.warnings();
    spec.digest = short_hash(encode(spec.files) + labelled_image, 32);
    return std::move(entry_);
  }

 private:
  void read_facts(const Given& whole) {
    EntrySpec& spec = entry_.spec;
    const std::filesystem::path path(spec.file);
    const bool is_named_by_folder = path.stem() == "entry" && path.has_parent_path();
    spec.name = whole["name"].text((is_named_by_folder ? path.parent_path().filename() : path.stem()).string());
    if (const FieldError objection = check_entry_name(spec.name)) whole["name"].refuse(*objection);
    spec.version = whole["version"].text(spec.labelled_image.substr(spec.labelled_image.rfind(':') + 1));
    if (spec.version.empty() || check_label_value(spec.version)) whole["version"].refuse("give one such as 1.0.0");
    entry_.names_itself = whole["name"] && whole["version"];
    spec.title = whole["title"].text();
    spec.description = whole["description"].text();
    spec.logo = whole["logo"].text();
    spec.homepage = whole["homepage"].text();
    spec.tags = whole["tags"].texts();
    const bool has_other_work = whole["body"] || whole["resources"] || whole["dependencies"];
    if (!whole["image"].is_mapping()) spec.image = whole["image"].text(whole["body"] ? "" : spec.labelled_image);
    if (whole["image"] || !spec.image.empty()) return;
    if (!has_other_work) whole.refuse("give an image, a body, resources or dependencies");
    for (const std::string_view key : split("command args env ports volumes container workload service", ' '))
      whole[key].forbid("it needs an image");
  }

  void read_choices(const Given& whole) {
    EntrySpec& spec = entry_.spec;
    for (const auto& [name, given] : whole["options"].members()) spec.options.push_back(option_in(name, given));
    const Given dependencies = whole["dependencies"];
    if (dependencies.is_mapping()) {
      for (const auto& [name, given] : dependencies.members()) spec.dependencies.push_back(dependency_in(name, given));
    } else {
      for (const Given& given : dependencies.one_or_more())
        spec.dependencies.push_back(dependency_in(last_part_of(given.text()), given));
    }
    std::set<std::string> taken{"self", "stack"};
    for (const EntryDependency& dependency : spec.dependencies) {
      if (!taken.insert(dependency.name).second)
        dependencies.refuse(fmt::format("the name {} is taken", dependency.name));
    }
    for (const EntryOption& option : spec.options) {
      if (taken.contains(option.name))
        whole["options"][option.name].refuse("a dependency or a built-in placeholder has this name");
    }
  }

  /// Gives the files that the path names, alone or as a folder.
  Strings take_files(const Given& naming) {
    const std::string path =
        (std::filesystem::path(folder_of(entry_.spec.file)) / naming.text() / "").lexically_normal().parent_path();
    Strings taken;
    for (const auto& [name, bytes] : files_) {
      if (!is_within(name, path) || name.ends_with(".minisig")) continue;
      entry_.spec.files[name] = {bytes};
      taken.push_back(name);
    }
    if (taken.empty()) naming.refuse(fmt::format("the catalog has no file {}", quote(path)));
    return taken;
  }

  void read_files(const Given& whole) {
    for (const Given& naming : whole["files"].one_or_more()) take_files(naming);
    if (!entry_.is_nds && !entry_.spec.logo.empty() && !cut(entry_.spec.logo, ':')) {
      for (const std::string& name : take_files(whole["logo"])) entry_.spec.logo = name;
    }
    for (const Given& naming : whole["body"].one_or_more()) {
      for (const std::string& name : take_files(naming)) {
        auto documents = parse_yaml(files_.at(name), name, YamlTags::compose);
        if (documents) {
          entry_.body.push_back(std::move(*documents));
        } else {
          diagnostics_.refuse(documents.error().message);
        }
      }
    }
    std::size_t size = 0;
    for (const auto& [name, bytes] : entry_.spec.files) size += name.size() + bytes.raw.size();
    if (size > largest_entry)
      whole.refuse(fmt::format("with its files it is larger than the limit of {} KiB", largest_entry >> 10U));
  }

  /// In every branch, so that a slip does not wait for the one user whose answers lead there.
  void check_references(const Given& whole) {
    const EntrySpec& spec = entry_.spec;
    std::vector<std::string_view> names{"self", "stack"};
    std::ranges::transform(spec.options, std::back_inserter(names), &EntryOption::name);
    std::ranges::transform(spec.dependencies, std::back_inserter(names), &EntryDependency::name);
    std::set<std::string> used;
    const Filler filler = [&](const std::string& reference) -> Result<std::optional<Filling>> {
      const std::string head(split(reference, '.').front());
      used.insert(head);
      if (std::ranges::count(names, head) > 0) return Filling();
      return fail(Code::invalid, "{} is no option and no dependency{}", quote(head), suggestion(head, names));
    };
    fill_node(entry_.root, filler, {}, diagnostics_);
    for (const std::vector<YamlNode::Ptr>& documents : entry_.body) {
      for (const YamlNode::Ptr& document : documents) fill_node(document, filler, {}, diagnostics_);
    }
    for (const EntryOption& option : spec.options) {
      for (const auto& [name, values] : option.when) {
        if (const auto known = filler(name); !known)
          whole["options"][option.name]["when"].refuse(known.error().message);
      }
    }
    for (const EntryOption& option : spec.options) {
      if (!used.contains(option.name)) whole["options"][option.name].warn("nothing here refers to it");
    }
  }

  const FileSet& files_;
  Diagnostics diagnostics_;
  Entry entry_;
};

}  // namespace

bool looks_like_entry(const YamlNode& document) {
  const auto has = [&](std::string_view key) { return document.find(key) != nullptr; };
  if (has("apiVersion") || has("services") || has("$schema")) return false;
  return has("key") || std::ranges::any_of(split("image body resources options", ' '), has) ||
         (has("version") && has("description") && !has("scripts"));
}

Result<Entry> read_entry(const std::string& file, const FileSet& files, const std::string& labelled_image) {
  return EntryReader(file, files).read(labelled_image);
}

Result<Entry> read_again(const EntrySpec& spec) {
  FileSet files;
  for (const auto& [name, bytes] : spec.files) files[name] = bytes.raw;
  TRY_LET(entry, read_entry(spec.file, files, spec.labelled_image));
  entry.spec = spec;
  return std::move(entry);
}

}  // namespace drover::catalog
