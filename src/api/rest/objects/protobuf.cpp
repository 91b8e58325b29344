#include "api/rest/objects/protobuf.hpp"

#include "base/encoding.hpp"

namespace drover {
namespace {

/// The fields of a message, by their numbers. A number's value is empty for 0, and `1` otherwise.
using Message = std::multimap<std::uint64_t, std::string_view>;

std::optional<std::uint64_t> take_varint(std::string_view& bytes) {
  std::uint64_t number = 0;
  for (unsigned shift = 0; !bytes.empty() && shift < 64; shift += 7) {
    const auto byte = static_cast<unsigned char>(bytes.front());
    bytes.remove_prefix(1);
    number |= std::uint64_t{byte & 0x7fU} << shift;
    if (byte < 0x80) return number;
  }
  return std::nullopt;
}

Result<Message> message_in(std::string_view bytes) {
  Message fields;
  while (!bytes.empty()) {
    const std::optional<std::uint64_t> tag = take_varint(bytes);
    const std::optional<std::uint64_t> number = take_varint(bytes);
    const bool has_length = tag && *tag % 8 == 2;
    if (!tag || !number || (has_length ? *number > bytes.size() : *tag % 8 != 0))
      return fail(Code::bad_request, "the body is not valid protobuf");
    fields.emplace(*tag / 8, has_length ? bytes.substr(0, *number) : *number == 0 ? "" : "1");
    bytes.remove_prefix(has_length ? *number : 0);
  }
  return fields;
}

std::string_view field_of(const Message& message, std::uint64_t number) {
  const std::string_view* value = lookup(message, number);
  return value == nullptr ? "" : *value;
}

enum class Values : std::uint8_t { text, bytes };

Result<> take_map(const Message& message, std::uint64_t number, Values values, json::object& holder,
                  std::string_view key) {
  for (auto [at, end] = message.equal_range(number); at != end; ++at) {
    TRY_LET(entry, message_in(at->second));
    const std::string_view value = field_of(entry, 2);
    if (!is_utf8(field_of(entry, 1)) || (values == Values::text && !is_utf8(value)))
      return fail(Code::bad_request, "{} is not in UTF-8", key);
    object_at(holder, key)[field_of(entry, 1)] = values == Values::bytes ? to_base64(value) : std::string(value);
  }
  return {};
}

Result<json::object> metadata_in(std::string_view bytes) {
  TRY_LET(given, message_in(bytes));
  json::object metadata;
  for (const auto& [number, key] : std::map<std::uint64_t, const char*>{
           {1, "name"}, {2, "generateName"}, {3, "namespace"}, {5, "uid"}, {6, "resourceVersion"}}) {
    if (!field_of(given, number).empty()) metadata[key] = field_of(given, number);
  }
  TRY(take_map(given, 11, Values::text, metadata, "labels"));
  TRY(take_map(given, 12, Values::text, metadata, "annotations"));
  for (auto [at, end] = given.equal_range(13); at != end; ++at) {
    TRY_LET(owner, message_in(at->second));
    append_at(metadata, "ownerReferences",
              json::object{{"kind", field_of(owner, 1)},
                           {"name", field_of(owner, 3)},
                           {"uid", field_of(owner, 4)},
                           {"apiVersion", field_of(owner, 5)},
                           {"controller", !field_of(owner, 6).empty()}});
  }
  for (auto [at, end] = given.equal_range(14); at != end; ++at)
    append_at(metadata, "finalizers", json::string(at->second));
  return metadata;
}

}  // namespace

Result<json::object> document_from_protobuf(std::string_view bytes) {
  constexpr std::string_view magic{"k8s\0", 4};
  if (!bytes.starts_with(magic)) return fail(Code::bad_request, "the body is not Kubernetes' protobuf");
  TRY_LET(envelope, message_in(bytes.substr(magic.size())));
  TRY_LET(type, message_in(field_of(envelope, 1)));
  const std::string_view kind = field_of(type, 2);
  if (!is_among(kind, "Namespace Secret ConfigMap"))
    return fail(Code::unsupported_media, "send a {} as application/json", quote(kind));
  TRY_LET(body, message_in(field_of(envelope, 2)));
  TRY_LET(metadata, metadata_in(field_of(body, 1)));
  json::object document{{"apiVersion", field_of(type, 1)}, {"kind", kind}, {"metadata", metadata}};
  if (kind == "Namespace") return document;
  const bool is_secret = kind == "Secret";
  TRY(take_map(body, 2, is_secret ? Values::bytes : Values::text, document, "data"));
  TRY(is_secret ? take_map(body, 4, Values::text, document, "stringData")
                : take_map(body, 3, Values::bytes, document, "binaryData"));
  if (is_secret && !field_of(body, 3).empty()) document["type"] = field_of(body, 3);
  if (!field_of(body, is_secret ? 5 : 4).empty()) document["immutable"] = true;
  return document;
}

}  // namespace drover
