// Images to and from the archives of `docker save`.

#include <fcntl.h>
#include <unistd.h>

#include <filesystem>

#include "agent/runtime/native/images/layers.hpp"
#include "agent/runtime/native/images/native_images.hpp"
#include "base/log.hpp"
#include "base/relay.hpp"
#include "io/archive.hpp"
#include "io/confined_transfers.hpp"
#include "io/confinement.hpp"
#include "io/digest.hpp"

namespace drover {
namespace {

constexpr std::size_t largest_image_document = 16U << 20U;

/// One image of an unpacked archive. The paths are the archive's word, so they are opened only within its folder.
struct ArchivedImage {
  std::string config_path;
  Strings layer_paths;
  Strings tags;
  std::string config;
};

std::string blob_path_of(Peek descriptor) {
  return fmt::format("blobs/sha256/{}", split(descriptor["digest"].text(), ':').back());
}

Result<json::value> document_in(const std::string& folder, const std::string& path) {
  const Result<json::value> document = read_file_in_root(folder, path, largest_image_document).and_then(parse_json);
  return document ? document : fail(Code::invalid, "{} in the archive: {}", printable(path), document.error().message);
}

Result<std::vector<ArchivedImage>> images_in_layout(const std::string& folder) {
  constexpr int deepest_index = 4;
  TRY_LET(index, document_in(folder, "index.json"));
  std::vector<ArchivedImage> images;
  for (const Peek entry : Peek(index)["manifests"].items()) {
    if (entry["platform"]["os"].text() == "unknown") continue;
    TRY_LET(manifest, document_in(folder, blob_path_of(entry)));
    for (int depth = 0; depth < deepest_index && Peek(manifest)["manifests"].exists(); ++depth) {
      TRY_LET(chosen, manifest_for_host(Peek(manifest)["manifests"]));
      TRY_LET(inner, document_in(folder, blob_path_of(Peek(chosen))));
      manifest = std::move(inner);
    }
    ArchivedImage& image = images.emplace_back(ArchivedImage{blob_path_of(Peek(manifest)["config"])});
    for (const Peek layer : Peek(manifest)["layers"].items()) image.layer_paths.push_back(blob_path_of(layer));
    // The second is often only a tag, with no repository.
    for (const char* key : {"io.containerd.image.name", "org.opencontainers.image.ref.name"}) {
      if (const std::string name = entry["annotations"][key].text(); image.tags.empty() && cut(name, ':'))
        image.tags.push_back(name);
    }
  }
  return images;
}

Result<std::vector<ArchivedImage>> images_in_archive(const std::string& folder) {
  if (!exists(folder + "/manifest.json") && exists(folder + "/index.json")) return images_in_layout(folder);
  if (!exists(folder + "/manifest.json"))
    return fail(Code::invalid,
                "it is not an archive of images: it has no manifest.json and no index.json; make one with docker save");
  TRY_LET(manifest, document_in(folder, "manifest.json"));
  std::vector<ArchivedImage> images;
  for (const Peek entry : Peek(manifest).items()) {
    ArchivedImage& image = images.emplace_back(ArchivedImage{entry["Config"].text()});
    for (const Peek layer : entry["Layers"].items()) image.layer_paths.push_back(layer.text());
    for (const Peek tag : entry["RepoTags"].items()) image.tags.push_back(tag.text());
  }
  return images;
}

Result<> add_archived_layer(const NativeContext& context, const std::string& folder, const std::string& path,
                            const std::string& digest) {
  TRY_LET(blob, open_file_in_root(folder, path));
  const std::string draft = context.new_scratch_path();
  TRY(make_private_folder(draft));
  Result<> added =
      ::linkat(AT_FDCWD, path_of_descriptor(blob).c_str(), AT_FDCWD, (draft + "/blob").c_str(), AT_SYMLINK_FOLLOW) == 0
          ? finish_layer(context.folders, draft, digest)
          : system_failure("cannot keep a layer");
  remove_folder(draft);
  return added;
}

/// Reads each image's configuration, and unpacks the layers that the node lacks.
Result<std::vector<ArchivedImage>> take_layers_from(const NativeContext& context, const std::string& folder) {
  TRY_LET(images, images_in_archive(folder));
  if (images.empty()) return fail(Code::invalid, "the archive has no image");
  for (ArchivedImage& image : images) {
    for (const std::string& tag : image.tags) TRY(check_image_name(tag));
    // Only a pull can vouch for a registry's digest.
    std::erase_if(image.tags, [](const std::string& tag) { return cut(tag, '@').has_value(); });
    TRY_LET(config, read_file_in_root(folder, image.config_path, largest_image_document));
    TRY_LET(stored, StoredImage::from_config(config));
    if (stored.layers.size() != image.layer_paths.size())
      return fail(Code::invalid, "the archive does not have each layer of {:.19}", stored.id);
    for (std::size_t index = 0; index < stored.layers.size(); ++index) {
      if (!has_layer(context.folders, stored.layers[index]))
        TRY(add_archived_layer(context, folder, image.layer_paths[index], stored.layers[index]));
    }
    image.config = std::move(config);
  }
  return std::move(images);
}

Task<Result<>> write_archive(std::vector<DiskEntry> entries, std::shared_ptr<const std::string> /*folder*/,
                             Stream& sink) {
  TarProducer archive(std::move(entries));
  while (true) {
    CO_TRY_LET(piece, archive.next());
    if (piece.empty()) co_return {};
    CO_TRY(co_await sink.write(piece));
    co_await yield();
  }
}

}  // namespace

Task<Result<StreamPtr>> NativeImages::save(Strings images) {
  // Links in a folder of their own keep the files, even if the image is removed meanwhile.
  CO_TRY_LET(folder, make_scratch_folder(context_));
  std::vector<DiskEntry> entries;
  const auto add_file = [&](const std::string& source, const std::string& name) -> Result<> {
    const std::string path = qualified(*folder, name);
    if (exists(path)) return {};
    if (::link(source.c_str(), path.c_str()) != 0) return system_failure("cannot read " + source);
    TRY_LET(header, header_of(path));
    entries.push_back({path, name, header});
    return {};
  };
  json::array manifest;
  for (const std::string& name : images) {
    const StoredImage* image = index_.find(name);
    if (image == nullptr) co_return fail(Code::not_found, "No such image: {}", printable(name));
    const std::string config = fmt::format("{}.json", split(image->id, ':').back());
    CO_TRY(add_file(config_path(image->id), config));
    Strings layers;
    for (const std::string& layer : image->layers)
      CO_TRY(add_file(fmt::format("{}/{}/blob", context_.folders.layers(), layer_name(layer)),
                      layers.emplace_back(layer_name(layer) + ".tar")));
    Strings tags = index_.tags_of(image->id);
    std::erase_if(tags, [&](const std::string& tag) { return tag != listed_image_name(name); });
    manifest.emplace_back(
        json::object{{"Config", config}, {"RepoTags", string_list(tags)}, {"Layers", string_list(layers)}});
  }
  CO_TRY(update_file(*folder + "/draft", to_json(manifest), 0644));
  CO_TRY(add_file(*folder + "/draft", "manifest.json"));
  co_return produced_by(context_.loop,
                        [entries, folder](Stream& sink) { return write_archive(entries, folder, sink); });
}

Task<Result<Strings>> NativeImages::unpack_archive(std::shared_ptr<const std::string> folder) {
  const std::shared_ptr<void> hold = hold_layers();
  CO_TRY_LET(images, co_await context_.threads.run<Result<std::vector<ArchivedImage>>>(
                         [&context = context_, folder] { return take_layers_from(context, *folder); }));
  Strings loaded;
  for (const ArchivedImage& image : images) {
    CO_TRY(co_await add(image.config, image.tags, "load"));
    if (image.tags.empty()) loaded.push_back(digest_of(image.config));
    std::ranges::transform(image.tags, std::back_inserter(loaded), listed_image_name);
  }
  co_return loaded;
}

Task<Result<Strings>> NativeImages::load_archive(Stream& saved) {
  CO_TRY_LET(folder, make_scratch_folder(context_));
  const Result<std::string> received =
      co_await write_confined_tar(context_.threads, confined_to(*folder), saved, "/", Unpacking::plain);
  Result<Strings> loaded =
      received ? co_await unpack_archive(folder) : fail(Code::failed, "{}", received.error().message);
  if (!loaded) note_failure(loaded.error());
  co_return loaded;
}

Task<Result<>> NativeImages::load_image(Stream& saved) {
  CO_TRY(co_await load_archive(saved));
  co_return {};
}

Task<> NativeImages::load_incoming() {
  for (const std::string& name : names_in_folder(context_.folders.incoming()).value_or(Strings())) {
    if (name.starts_with('.') || name.ends_with(".refused")) continue;
    const std::string path = qualified(context_.folders.incoming(), name);
    const Result<std::shared_ptr<const std::string>> folder = make_scratch_folder(context_);
    if (!folder) co_return log::error("cannot load {}: {}", path, folder.error().message);
    const Result<std::string> unpacked =
        co_await context_.threads.run<Result<std::string>>([path, into = *folder]() -> Result<std::string> {
          const FileDescriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
          if (!file) return system_failure("cannot read it");
          TRY(confine_thread_to(*into));
          return unpack_tree(file, "/", Unpacking::plain);
        });
    const Result<Strings> loaded = unpacked ? co_await unpack_archive(*folder) : Failure(unpacked.error());
    std::error_code ignored;
    if (loaded) {
      log::info("loaded {} from {}", printable(join(*loaded, ", ")), path);
      std::filesystem::remove(path, ignored);
    } else {
      log::error("cannot load {}: {}", path, loaded.error().message);
      std::filesystem::rename(path, path + ".refused", ignored);
    }
  }
}

}  // namespace drover
