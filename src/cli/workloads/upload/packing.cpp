#include "cli/workloads/upload/packing.hpp"

#include <array>
#include <random>

#include "io/compression.hpp"

namespace drover {
namespace {

/// Large enough that the largest folder, with its headers, has fewer than `most_upload_parts`.
constexpr std::size_t smallest_part_contents = 80U << 10U;

/// The length of the first part of `bytes`, by a gear hash, as in FastCDC. Each byte shifts the earlier ones further
/// out of the hash, so whether there is a cut depends on the last 64 bytes alone.
std::size_t length_of_first_part(std::string_view bytes) {
  static const auto gears = [] {
    // The standard fixes this generator's numbers, so every client cuts at the same places.
    std::mt19937_64 generator(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
    std::array<std::uint64_t, 256> numbers{};
    for (std::uint64_t& number : numbers) number = generator();
    return numbers;
  }();
  // The top 15 bits are all zero once in 32 KiB.
  constexpr unsigned ignored_bits = 64 - 15;
  const std::size_t longest = std::min(bytes.size(), largest_part_contents);
  std::uint64_t hash = 0;
  for (std::size_t i = smallest_part_contents - 64; i < longest; ++i) {
    hash = (hash << 1U) + gears[static_cast<unsigned char>(bytes[i])];
    if (i >= smallest_part_contents && hash >> ignored_bits == 0) return i;
  }
  return longest;
}

}  // namespace

Result<PackedFolder> pack_folder(const WorkingFolder& folder) {
  PackedFolder packed{{.files = folder.count_files()}};
  // The node gives the files to the Job's user.
  TarProducer archive(folder.entries, FileOwner());
  std::string uncut;
  for (bool has_more = true; has_more || !uncut.empty();) {
    if (has_more && uncut.size() < largest_part_contents) {
      TRY_LET(piece, archive.next());
      has_more = !piece.empty();
      uncut += piece;
      continue;
    }
    const std::size_t length = length_of_first_part(uncut);
    std::string part = compress_bytes(std::string_view(uncut).substr(0, length));
    uncut.erase(0, length);
    packed.spec.parts.push_back({UploadPart::name_for(part), std::ssize(part)});
    packed.parts.emplace(packed.spec.parts.back().hash, std::move(part));
    if (packed.spec.size() > largest_upload || packed.spec.parts.size() > most_upload_parts)
      return folder.refuse_size(fmt::format("compressed, it is over the limit of {} MiB", largest_upload >> 20));
  }
  return packed;
}

}  // namespace drover
