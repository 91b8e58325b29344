#include "catalog/fetching.hpp"

#include <filesystem>

#include "base/encoding.hpp"
#include "base/waiting.hpp"
#include "catalog/git.hpp"
#include "catalog/index.hpp"
#include "catalog/minisign.hpp"
#include "formats/catalog/entry.hpp"
#include "io/archive.hpp"
#include "io/files.hpp"
#include "web/registry.hpp"

namespace drover::catalog {
namespace {

namespace fs = std::filesystem;

Task<Result<StreamPtr>> dial_owned(Destination destination) { co_return co_await dial(destination); }

std::string value_in(const NameMap<std::string>& login, std::string_view key) {
  const std::string* value = lookup(login, key);
  return value == nullptr ? "" : std::string(trim(*value));
}

Result<> add_file(FileSet& files, std::size_t& size, const std::string& name, std::string bytes) {
  size += bytes.size();
  files[name] = std::move(bytes);
  if (files.size() <= most_catalog_files && size <= most_catalog_bytes) return {};
  return fail(Code::too_large,
              "it has more than the limit of {} files or {} MiB; keep the entries in a folder of their own",
              most_catalog_files, most_catalog_bytes >> 20U);
}

std::string revision_of(const Fetched& fetched) {
  std::string all;
  for (const auto& [name, bytes] : fetched.files) all += hash_of(name) + hash_of(bytes);
  for (const auto& [name, labelled] : fetched.images) all += labelled.image + to_json(labelled.config);
  return short_hash(all + encode(fetched.problems), 32);
}

Task<Result<Fetched>> fetch_from_folder(const Fetch& what) {
  CO_TRY_LET(files, co_await what.worker.run<Result<FileSet>>(
                        [folder = what.spec.url().substr(7)] { return read_folder(folder); }));
  co_return Fetched{std::move(files)};
}

Task<Result<Fetched>> fetch_from_git(const Fetch& what) {
  CO_TRY_LET(git, co_await GitSession::open({what.spec.url(), what.spec.ref, what.login, what.guard}));
  CO_TRY_LET(head, co_await git.head());
  if (head == what.known_revision) co_return Fetched{.revision = head};
  CO_TRY_LET(commit, co_await git.check_out(GitSession::Links::as_files));
  const std::string folder = qualified(git.folder(), what.spec.path);
  if (!is_folder(folder)) co_return fail(Code::failed, "the repository has no folder {}", quote(what.spec.path));
  CO_TRY_LET(files, co_await what.worker.run<Result<FileSet>>([folder] { return read_folder(folder); }));
  co_return Fetched{.files = std::move(files), .revision = commit.id};
}

Task<Result<std::string>> download(const Fetch& what, std::string url, std::size_t limit) {
  const std::string authorization = what.authorization();
  Result<WebReply> reply =
      co_await get_from_web(guarded_dial(what.guard),
                            {url, authorization.empty() ? Pairs() : Pairs{{"authorization", authorization}}, limit});
  Result<std::string> body = reply ? std::move(*reply).accepted() : Failure(reply.error());
  co_return body ? std::move(body) : while_doing("cannot fetch " + url, body.error());
}

Task<Result<Fetched>> fetch_from_index(const Fetch& what) {
  std::string url = what.spec.url();
  if (!url.ends_with(".json")) url += fmt::format("{}{}", url.ends_with('/') ? "" : "/", index_file);
  CO_TRY_LET(text, co_await download(what, url, largest_object));
  CO_TRY_LET(index, Index::parse(text));
  Fetched fetched{{{index_file, text}}};
  const Result<std::string> signature = what.spec.keys.empty()
                                            ? fail(Code::not_found, "")
                                            : co_await download(what, url + signature_ending, largest_entry);
  if (!signature && signature.error().code != Code::not_found) co_return Failure(signature.error());
  if (signature) fetched.files[std::string(index_file) + signature_ending] = *signature;
  fetched.revision = revision_of(fetched);
  if (fetched.revision == what.known_revision) co_return fetched;
  for (std::size_t size = 0; const auto& [name, hash] : index.files) {
    Strings segments;
    for (const std::string_view segment : split(name, '/')) segments.push_back(escape_segment(segment));
    Result<std::string> bytes =
        co_await download(what, url.substr(0, url.rfind('/') + 1) + join(segments, "/"), largest_entry);
    if (bytes && sha256_of(*bytes) != hash)
      bytes =
          fail(Code::forbidden, "{} is not as {} lists it, so it was altered or is half published", name, index_file);
    if (!bytes && (!what.spec.keys.empty() || bytes.error().code == Code::unavailable))
      co_return Failure(bytes.error());
    if (bytes) {
      CO_TRY(add_file(fetched.files, size, name, std::move(*bytes)));
    } else {
      fetched.problems.push_back({name, bytes.error().message});
      // So that it is tried again.
      fetched.revision.clear();
    }
  }
  co_return fetched;
}

/// The highest of those that are releases, or else `latest`.
std::string newest_tag(Strings tags) {
  const bool has_latest = std::ranges::count(tags, "latest") > 0;
  std::erase_if(tags, [](std::string_view tag) {
    return std::ranges::any_of(split(tag.substr(tag.starts_with('v') ? 1 : 0), '.'),
                               [](std::string_view part) { return !parse_integer(part); });
  });
  return !tags.empty() ? *std::ranges::max_element(tags, is_earlier_version) : has_latest ? "latest" : "";
}

/// The files of a companion image's layers. They may lie at its top, or in the folder where NDS Labs keeps them.
Task<Result<FileSet>> files_of_companion(Registry& registry, std::string repository, std::string reference) {
  constexpr std::size_t most_layers = 16;
  constexpr std::string_view nds_folder = "usr/local/etc/nds/";
  constexpr auto largest_layer = static_cast<std::int64_t>(2 * largest_entry);
  CO_TRY_LET(manifest, co_await registry.image_manifest_of(repository, reference));
  const std::vector<Peek> layers = Peek(manifest.contents)["layers"].items();
  if (layers.size() > most_layers ||
      std::ranges::any_of(layers, [](Peek layer) { return layer["size"].integer() > largest_layer; }))
    co_return fail(Code::too_large, "it is larger than an entry can be; build it FROM scratch");
  FileSet files;
  for (const Peek layer : layers) {
    CO_TRY_LET(bytes, co_await registry.read_blob(repository, layer["digest"].text()));
    CO_TRY_LET(own, files_in_tar(bytes, largest_layer));
    for (auto& [path, contents] : own) {
      const std::string name = path.substr(path.starts_with(nds_folder) ? nds_folder.size() : 0);
      if (is_utf8(name) && !check_inner_path(name)) files[name] = std::move(contents);
    }
  }
  co_return files;
}

/// Brings `image` up to date with a tag of the repository, or with its newest. Gives that tag, or none if it has none.
Task<Result<std::string>> look_at_image(Registry& registry, std::string repository, std::string tag,
                                        RegistryMemory::Image& image) {
  if (tag.empty()) {
    CO_TRY_LET(tags, co_await registry.tags_of(repository));
    tag = newest_tag(std::move(tags));
  }
  if (tag.empty()) co_return tag;
  CO_TRY_LET(digest, co_await registry.digest_of(repository, tag));
  if (!digest.empty() && digest == image.digest) co_return tag;
  CO_TRY_LET(config, co_await registry.config_of(repository, digest.empty() ? tag : digest));
  const NameMap<std::string> labels = Peek(config)["Labels"].texts();
  const bool has_files = repository.ends_with(companion_ending) && !labels.contains(entry_label);
  CO_TRY_LET(files,
             has_files ? co_await files_of_companion(registry, repository, digest.empty() ? tag : digest) : FileSet());
  image = {.digest = digest, .files = std::move(files)};
  if (const std::string* entry = lookup(labels, entry_label)) {
    // A shell's $(cat FILE) takes the last line's end off what was signed.
    image.entry = *entry + (entry->ends_with('\n') ? "" : "\n");
    image.gleanings = gleanings_of(Peek(config));
    if (const std::string* signature = lookup(labels, signature_label)) image.signature = *signature;
  }
  co_return tag;
}

Result<> add_labelled(Fetched& fetched, std::size_t& size, const std::string& file, std::string name,
                      const RegistryMemory::Image& image) {
  if (!image.entry) return {};
  TRY(add_file(fetched.files, size, file, *image.entry));
  if (image.signature) TRY(add_file(fetched.files, size, file + signature_ending, *image.signature));
  fetched.images[file] = {std::move(name), image.gleanings};
  return {};
}

/// `described` is the repository that the companion is for, and `name` that image's whole name.
Result<> add_companion(Fetched& fetched, std::size_t& size, const std::string& described, const std::string& name,
                       const RegistryMemory::Image& companion) {
  // It takes the place of the entry in the image's own label.
  const std::string labelled = described + ".yaml";
  for (const std::string& file : {labelled, labelled + signature_ending}) fetched.files.erase(file);
  fetched.images.erase(labelled);
  if (companion.entry) {
    TRY(add_labelled(fetched, size, labelled, name, companion));
    fetched.images[labelled].config.clear();
    return {};
  }
  const bool has_one_of_nds =
      std::ranges::any_of(companion.files, [](const auto& file) { return file.first.ends_with(".json"); });
  if (companion.files.contains("entry.yaml")) {
    fetched.images[qualified(described, "entry.yaml")] = {name};
  } else if (!has_one_of_nds) {
    fetched.problems.push_back(
        {qualified(described, "entry.yaml"),
         fmt::format("{}{} has no entry.yaml, and no label {}", described, companion_ending, entry_label)});
  }
  for (const auto& [file, bytes] : companion.files)
    TRY(add_file(fetched.files, size, qualified(described, file), bytes));
  return {};
}

/// `path` and `tag` may be empty.
Task<Result<Fetched>> read_registry(Registry& registry, RegistryMemory& memory, std::string host, std::string path,
                                    std::string tag) {
  // Many registries list their repositories to nobody, and the path is then taken for one.
  const Result<Strings> listed = tag.empty() ? co_await registry.repositories() : Strings{path};
  if (!listed && (path.empty() || registry.throttled_for()))
    co_return while_doing("cannot list its repositories", listed.error());
  Strings repositories = listed.value_or(Strings{path});
  std::ranges::stable_partition(repositories,
                                [](const std::string& name) { return !name.ends_with(companion_ending); });
  const std::set<std::string_view> present(repositories.begin(), repositories.end());
  std::erase_if(memory.images, [&](const auto& known) { return !present.contains(known.first); });
  Fetched fetched;
  for (std::size_t size = 0; const std::string& repository : repositories) {
    const bool is_companion = repository.ends_with(companion_ending);
    const std::string described =
        repository.substr(0, repository.size() - (is_companion ? companion_ending.size() : 0));
    if (!path.empty() && !is_within(repository, path) && described != path) continue;
    const std::string file = described + ".yaml";
    RegistryMemory::Image& image = memory.images[repository];
    const Result<std::string> found = co_await look_at_image(registry, repository, tag, image);
    if (!found && (!listed || !tag.empty() || registry.throttled_for()))
      co_return while_doing("cannot read " + repository, found.error());
    if (!found) {
      fetched.problems.push_back({file, fmt::format("cannot read {}: {}", repository, found.error().message)});
      if (is_companion) fetched.unread_folders.push_back(described);
    } else if (!found->empty()) {
      const std::string name = fmt::format("{}/{}:{}", host, described, *found);
      CO_TRY(is_companion ? add_companion(fetched, size, described, name, image)
                          : add_labelled(fetched, size, file, name, image));
    }
  }
  co_return fetched;
}

Task<Result<Fetched>> fetch_from_registry(const Fetch& what) {
  const std::string url = what.spec.url();
  const std::string_view rest = std::string_view(url).substr(url.find("://") + 3);
  const auto [host, named] = cut(rest, '/').value_or(std::pair(rest, std::string_view()));
  auto [path, tag] = cut(named, ':').value_or(std::pair(named, std::string_view()));
  if (path.ends_with('/')) path.remove_suffix(1);
  Registry registry(std::string(host),
                    {.username = value_in(what.login, "username"), .password = value_in(what.login, "password")},
                    guarded_dial(what.guard));
  registry.is_plain = url.starts_with("http:");
  Result<Fetched> fetched =
      co_await read_registry(registry, what.memory, std::string(host), std::string(path), std::string(tag));
  what.memory.throttled_for = registry.throttled_for().value_or(0s);
  co_return fetched;
}

}  // namespace

json::object gleanings_of(Peek config) {
  json::object kept;
  for (const char* field : {"ExposedPorts", "Volumes", "Healthcheck"}) kept[field] = config[field].members();
  return kept;
}

std::string Fetch::authorization() const {
  if (login.contains("password")) return basic_authorization(value_in(login, "username"), value_in(login, "password"));
  return login.contains("token") ? "Bearer " + value_in(login, "token") : "";
}

Task<Result<Fetched>> fetch(const Fetch& what) {
  constexpr std::array ways{fetch_from_folder, fetch_from_git, fetch_from_index, fetch_from_registry};
  CO_TRY_LET(fetched, co_await with_timeout(5min, ways.at(static_cast<std::size_t>(what.spec.sort()))(what)));
  if (fetched.revision.empty()) fetched.revision = revision_of(fetched);
  co_return std::move(fetched);
}

Result<FileSet> read_folder(const std::string& folder) {
  FileSet files;
  std::size_t size = 0;
  std::error_code error;
  for (fs::recursive_directory_iterator at(folder, error); !error && at != fs::recursive_directory_iterator();
       at.increment(error)) {
    const std::string own_name = at->path().filename();
    const bool is_hidden = own_name.starts_with('.') && own_name != ".env";
    if (is_hidden || own_name == "node_modules") at.disable_recursion_pending();
    const std::string name = at->path().lexically_relative(folder);
    if (is_hidden || !fs::is_regular_file(at->symlink_status(error)) || !is_utf8(name)) continue;
    TRY_LET(bytes, read_file(at->path(), name == index_file ? largest_object : largest_entry));
    TRY(add_file(files, size, name, std::move(bytes)));
  }
  if (error) return fail(Code::failed, "cannot read {}: {}", folder, error.message());
  return files;
}

WebDial guarded_dial(AddressGuard guard) {
  return [guard = std::move(guard)](HookUrl url) { return dial_owned({std::move(url), guard}); };
}

}  // namespace drover::catalog
