#include "cluster/storage/records.hpp"

namespace drover {

std::string RecordCodec::key_of(const Object& object) {
  return fmt::format("{}/{}/{}/{}", object.kind().group, object.kind().plural, object.meta.ns, object.meta.name);
}

Record RecordCodec::record_of(const Object& object) const {
  Record record{key_of(object), object_text(object)};
  object.note_stored_size(record.value.size());
  if (is_sealed(record.key)) record.value = seal(record.key, record.value);
  return record;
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
  ValidationErrors faults(kind->name, Source::ourselves);
  ObjectPtr object = read_object(*kind, std::move(document), faults);
  TRY(faults.result());
  object->note_stored_size(record.value.size());
  return object;
}

Result<std::string> RecordCodec::unseal(const Record& record) const {
  std::optional<std::string> plain = drover::unseal(cluster_key_, record.key, record.value);
  if (!plain) return fail(Code::failed, "it does not open with this cluster key");
  return std::move(*plain);
}

}  // namespace drover
