#pragma once

#include "base/task.hpp"
#include "cluster/access/outbound.hpp"
#include "formats/files_in_memory.hpp"
#include "io/worker.hpp"
#include "model/catalog.hpp"
#include "web/fetch.hpp"

namespace drover::catalog {

/// The labels of an image that carries its own entry.
inline constexpr const char* entry_label = "dev.drover.entry";
inline constexpr const char* signature_label = "dev.drover.signature";
/// The image `NAME-ndscat` holds the entry for the image `NAME`, so that the two can change apart.
inline constexpr std::string_view companion_ending = "-ndscat";

struct LabelledImage {
  std::string image;
  json::object config;
};

/// What a source holds. None of it has been checked.
struct Fetched {
  FileSet files;
  /// By the file that stands for its label.
  NameMap<LabelledImage> images;
  /// Files that are there and could not be had.
  std::vector<CatalogProblem> problems;
  /// Stays the same for as long as the other members do.
  std::string revision;
  /// Folders that could not be had. Their entries keep the last good copy.
  Strings unread_folders;
};

/// What one refresh of a registry leaves for the next, so that a manifest is fetched only when its tag has moved.
struct RegistryMemory {
  struct Image {
    std::string digest;
    /// The image's two labels.
    std::optional<std::string> entry;
    std::optional<std::string> signature;
    json::object gleanings;
    /// What a companion image holds in place of those labels.
    FileSet files;
  };

  /// By repository.
  NameMap<Image> images;
  /// How long the registry asked to be left alone at the end of the last refresh.
  Duration throttled_for{};
};

struct Fetch {
  CatalogSpec spec;
  /// The values of its Secret.
  NameMap<std::string> login;
  /// If the source still has this revision, the result may have nothing else.
  std::string known_revision;
  Worker& worker;
  AddressGuard guard;
  RegistryMemory& memory;

  /// The value of an HTTP header, or nothing.
  std::string authorization() const;
};

Task<Result<Fetched>> fetch(const Fetch& what);

/// Links, and hidden files but `.env`, are left out. A file too large for an entry is cut off just past that size.
Result<FileSet> read_folder(const std::string& folder);

/// Connects only to the addresses that the guard lets through.
WebDial guarded_dial(AddressGuard guard);

/// Of an image's `config`, what an entry can be completed with.
json::object gleanings_of(Peek config);

}  // namespace drover::catalog
