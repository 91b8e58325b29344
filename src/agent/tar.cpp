#include "agent/tar.hpp"

#include <fmt/core.h>

#include "base/text.hpp"

namespace drover {
namespace {

constexpr std::int64_t largest_plain_id = 07777777;

void append_entry(std::string& archive, char type, const ArchivedFile& file) {
  const std::string_view contents = file.contents;
  std::string header(tar_block_size, '\0');
  const auto put = [&](std::size_t offset, std::string_view text) { header.replace(offset, text.size(), text); };
  put(0, "entry");
  put(100, fmt::format("{:07o}", file.mode));
  put(108, fmt::format("{:07o}", file.user & largest_plain_id));
  put(116, fmt::format("{:07o}", file.group & largest_plain_id));
  put(124, fmt::format("{:011o}", contents.size()));
  put(148, "        ");
  header[156] = type;
  put(257, "ustar");
  put(263, "00");
  unsigned checksum = 0;
  for (const char byte : header) checksum += static_cast<unsigned char>(byte);
  put(148, fmt::format("{:06o}{}", checksum, '\0'));
  archive.append(header).append(contents).append((tar_block_size - (contents.size() % tar_block_size)) % tar_block_size,
                                                 '\0');
}

/// A pax record starts with its own length, those digits included.
std::string pax_record(std::string_view key, std::string_view value) {
  const std::string rest = fmt::format(" {}={}\n", key, value);
  std::size_t length = rest.size();
  while (length != rest.size() + std::to_string(length).size()) ++length;
  return std::to_string(length) + rest;
}

}  // namespace

std::optional<ArchivedFile> top_folder_of(std::string_view block) {
  if (block.size() < tar_block_size || !block.starts_with(std::string_view("./\0", 3))) return std::nullopt;
  const auto octal = [&](std::size_t offset) { return parse_integer(trim(block.substr(offset, 7)), 8).value_or(0); };
  return ArchivedFile{"./", octal(100), {}, octal(108), octal(116)};
}

void append_to_tar(std::string& archive, const ArchivedFile& file) {
  // The plain header has room for only 100 bytes of path.
  std::string records = pax_record("path", file.path);
  if (!file.link.empty()) records += pax_record("linkpath", file.link);
  if (file.user > largest_plain_id) records += pax_record("uid", std::to_string(file.user));
  if (file.group > largest_plain_id) records += pax_record("gid", std::to_string(file.group));
  append_entry(archive, 'x', {.contents = records});
  append_entry(archive, !file.link.empty() ? '2' : file.path.ends_with('/') ? '5' : '0', file);
}

std::string make_tar(const std::vector<ArchivedFile>& files) {
  std::string archive;
  for (const ArchivedFile& file : files) append_to_tar(archive, file);
  return archive.append(2 * tar_block_size, '\0');
}

}  // namespace drover
