#include "cluster/records.hpp"

#include <sodium.h>

#include "base/encoding.hpp"
#include "base/random.hpp"
#include "model/config.hpp"

namespace drover {
namespace {

constexpr std::size_t nonce_size = crypto_aead_xchacha20poly1305_ietf_NPUBBYTES;
constexpr std::size_t tag_size = crypto_aead_xchacha20poly1305_ietf_ABYTES;
static_assert(cluster_key_size == crypto_aead_xchacha20poly1305_ietf_KEYBYTES);

}  // namespace

RecordCodec::RecordCodec(std::string cluster_key) : cluster_key_(std::move(cluster_key)) {
  ensure(sodium_init() >= 0 && cluster_key_.size() == cluster_key_size);
}

std::string RecordCodec::key_of(const Object& object) {
  return fmt::format("{}/{}/{}/{}", object.kind().group, object.kind().plural, object.meta.ns, object.meta.name);
}

std::string RecordCodec::value_of(const Object& object) const {
  return object.as<Secret>() != nullptr ? seal(key_of(object), object_text(object)) : object_text(object);
}

std::tuple<const Kind*, std::string_view, std::string_view> RecordCodec::parse_key(std::string_view key,
                                                                                   const Kinds& kinds) {
  const std::vector<std::string_view> parts = split(key, '/');
  for (const Kind* kind : kinds.all()) {
    if (parts.size() == 4 && kind->group == parts[0] && kind->plural == parts[1]) return {kind, parts[2], parts[3]};
  }
  return {};
}

Result<ObjectPtr> RecordCodec::object_of(const Record& record, const Kinds& kinds) const {
  const Kind* kind = std::get<0>(parse_key(record.key, kinds));
  if (kind == nullptr) return nullptr;
  TRY_LET(document,
          is_sealed(record.key) ? unseal(record).and_then(parse_json_object) : parse_json_object(record.value));
  Faults faults(kind->name, Source::ourselves);
  ObjectPtr object = read_object(*kind, std::move(document), faults);
  TRY(faults.result());
  return object;
}

std::string RecordCodec::seal(std::string_view key, std::string_view plain) const {
  const std::string nonce = secure_bytes(nonce_size);
  std::string sealed(plain.size() + tag_size, '\0');
  crypto_aead_xchacha20poly1305_ietf_encrypt(writable(sealed), nullptr, as_unsigned(plain), plain.size(),
                                             as_unsigned(key), key.size(), nullptr, as_unsigned(nonce),
                                             as_unsigned(cluster_key_));
  return nonce + sealed;
}

Result<std::string> RecordCodec::unseal(const Record& record) const {
  if (record.value.size() < nonce_size + tag_size) return fail(Code::failed, "it is cut short");
  const std::string_view sealed = std::string_view(record.value).substr(nonce_size);
  std::string plain(sealed.size() - tag_size, '\0');
  if (crypto_aead_xchacha20poly1305_ietf_decrypt(writable(plain), nullptr, nullptr, as_unsigned(sealed), sealed.size(),
                                                 as_unsigned(record.key), record.key.size(), as_unsigned(record.value),
                                                 as_unsigned(cluster_key_)) != 0) {
    return fail(Code::failed, "it does not open with this cluster key");
  }
  return plain;
}

}  // namespace drover
