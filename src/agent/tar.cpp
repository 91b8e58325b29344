#include "agent/tar.hpp"

#include <fmt/core.h>

namespace drover {
namespace {

constexpr std::size_t block_size = 512;

void append_entry(std::string& archive, char type, std::int64_t mode, std::string_view contents) {
  std::string header(block_size, '\0');
  const auto put = [&](std::size_t offset, std::string_view text) { header.replace(offset, text.size(), text); };
  put(0, "entry");
  put(100, fmt::format("{:07o}", mode));
  put(124, fmt::format("{:011o}", contents.size()));
  put(148, "        ");
  header[156] = type;
  put(257, "ustar");
  put(263, "00");
  unsigned checksum = 0;
  for (const char byte : header) checksum += static_cast<unsigned char>(byte);
  put(148, fmt::format("{:06o}{}", checksum, '\0'));
  archive.append(header).append(contents).append((block_size - (contents.size() % block_size)) % block_size, '\0');
}

/// A pax record starts with its own length, those digits included.
std::string path_record(std::string_view path) {
  const std::string rest = fmt::format(" path={}\n", path);
  std::size_t length = rest.size();
  while (length != rest.size() + std::to_string(length).size()) ++length;
  return std::to_string(length) + rest;
}

}  // namespace

std::string make_tar(const std::vector<ArchivedFile>& files) {
  std::string archive;
  for (const ArchivedFile& file : files) {
    // The plain header has room for only 100 bytes of path.
    append_entry(archive, 'x', 0, path_record(file.path));
    append_entry(archive, file.path.ends_with('/') ? '5' : '0', file.mode, file.contents);
  }
  return archive.append(2 * block_size, '\0');
}

}  // namespace drover
