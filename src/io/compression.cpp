#include "io/compression.hpp"

#include <zlib.h>

namespace drover {

std::string compress_bytes(std::string_view bytes) {
  // Higher levels take several times as long, to save a few percent.
  constexpr int level = 4;
  uLongf size = ::compressBound(bytes.size());
  std::string packed(size, '\0');
  ensure(::compress2(reinterpret_cast<Bytef*>(packed.data()), &size, reinterpret_cast<const Bytef*>(bytes.data()),
                     bytes.size(), level) == Z_OK);
  return packed.substr(0, size);
}

Result<std::string> decompress_bytes(std::string_view bytes, std::size_t limit) {
  uLongf size = limit;
  std::string plain(size, '\0');
  if (::uncompress(reinterpret_cast<Bytef*>(plain.data()), &size, reinterpret_cast<const Bytef*>(bytes.data()),
                   bytes.size()) != Z_OK)
    return fail(Code::invalid, "it is not zlib data of at most {} bytes", limit);
  plain.resize(size);
  return plain;
}

}  // namespace drover
