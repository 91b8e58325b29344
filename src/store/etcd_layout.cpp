#include "store/etcd_layout.hpp"

#include "base/encoding.hpp"
#include "base/json.hpp"
#include "base/random.hpp"

namespace drover::etcd {
namespace {

constexpr std::string_view log_start = "/drover/log/";
constexpr std::size_t entry_digits = 18;
/// In place of a value's length.
constexpr std::uint32_t erased = 0xffffffff;

}  // namespace

std::string part_key(std::int64_t entry, std::size_t part) {
  return fmt::format("{}{:0{}}/{:06}", log_start, entry, entry_digits, part);
}

std::int64_t entry_of(std::string_view part_key) {
  return parse_integer(part_key.substr(log_start.size(), entry_digits)).value_or(0);
}

std::string Head::text() const {
  return to_json(json::object{
      {"format", store_format}, {"entry", entry}, {"revision", revision}, {"nonce", to_hex(secure_bytes(8))}});
}

Result<Head> Head::parse(std::string_view text) {
  const json::value parsed = parse_json(text).value_or(nullptr);
  const std::int64_t format = Peek(parsed)["format"].integer();
  if (format < 1) return fail(Code::failed, "{} in etcd is not the head of a Drover store", head_key);
  if (format > store_format) return newer_format("etcd", format);
  return Head{Peek(parsed)["entry"].integer(), Peek(parsed)["revision"].integer()};
}

std::string encode_entry(const std::vector<Write>& writes) {
  std::string bytes;
  for (const auto& [key, value] : writes) {
    append_big_endian(bytes, static_cast<std::uint32_t>(key.size()));
    append_big_endian(bytes, value ? static_cast<std::uint32_t>(value->size()) : erased);
    bytes += key;
    if (value) bytes += *value;
  }
  return bytes;
}

Result<> play_entries(std::string_view bytes, Changes& changes) {
  while (bytes.size() >= 8) {
    const std::size_t key_size = read_big_endian(bytes);
    const std::uint32_t value_size = read_big_endian(bytes.substr(4));
    const std::size_t size = 8 + key_size + (value_size == erased ? 0 : value_size);
    if (size > bytes.size()) break;
    std::optional<std::string>& value = changes[std::string(bytes.substr(8, key_size))];
    value.reset();
    if (value_size != erased) value = bytes.substr(8 + key_size, value_size);
    bytes.remove_prefix(size);
  }
  if (!bytes.empty()) return fail(Code::failed, "the store is damaged: its log in etcd is cut short");
  return {};
}

}  // namespace drover::etcd
