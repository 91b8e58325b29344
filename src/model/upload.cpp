#include "model/upload.hpp"

#include "base/encoding.hpp"

namespace drover {
namespace {

constexpr std::size_t part_hash_length = 32;

FieldError check_part_hash(std::string_view hash) {
  if (hash.size() == part_hash_length && hash.find_first_not_of("0123456789abcdef") == std::string_view::npos)
    return std::nullopt;
  return fmt::format("give {} hexadecimal digits in lower case", part_hash_length);
}

}  // namespace

void PartReference::describe(Fields<PartReference>& fields) {
  fields.add("hash", &PartReference::hash, "The first 32 hexadecimal digits of the SHA-256 of the compressed part.")
      .required()
      .check(check_part_hash);
  fields.add("size", &PartReference::size, "The length of the compressed part, in bytes.")
      .required()
      .range(1, static_cast<std::int64_t>(largest_part));
}

std::int64_t UploadSpec::size() const {
  std::int64_t bytes = 0;
  for (const PartReference& part : parts) bytes += part.size;
  return bytes;
}

void UploadSpec::describe(Fields<UploadSpec>& fields) {
  fields.add("parts", &UploadSpec::parts, "The pieces of a tar archive in order, each compressed with zlib.")
      .required();
  fields.add("files", &UploadSpec::files, "How many files and links it holds.").range(0, most_upload_entries);
  fields.rule([](const UploadSpec& spec, ValidationErrors& faults) {
    if (spec.parts.empty() || spec.parts.size() > most_upload_parts) {
      faults.add("parts", fmt::format("give from 1 to {}", most_upload_parts));
    } else if (spec.size() > largest_upload) {
      faults.add("parts", fmt::format("together they are larger than the limit of {} MiB", largest_upload >> 20));
    }
  });
}

const Kind& Upload::info() {
  static const Kind kind{
      "drover.dev",
      "v1",
      "Upload",
      "uploads",
      {},
      true,
      "A snapshot of a folder, made by `drover run --upload`. It goes with the last Job that mounts it.",
      make};
  return kind;
}

void Upload::describe(Fields<Upload>& fields) { fields.add("spec", &Upload::spec, "It never changes.").required(); }

std::string UploadPart::name_for(std::string_view data) { return short_hash(data, part_hash_length); }

const Kind& UploadPart::info() {
  static const Kind kind{"drover.dev", "v1", "UploadPart", "uploadparts", {}, true, "", make, true};
  return kind;
}

void UploadPart::describe(Fields<UploadPart>& fields) { fields.add("data", &UploadPart::data); }

}  // namespace drover
