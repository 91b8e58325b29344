#include "api/rest/objects/protobuf.hpp"

#include "base/encoding.hpp"
#include "io/protobuf.hpp"

namespace drover {
namespace {

// The numbers of the fields are those of Kubernetes' generated.proto files.

enum class Values : std::uint8_t { text, bytes };

Result<> take_map(const ProtobufMessage& message, std::uint32_t number, Values values, json::object& document,
                  std::string_view key) {
  for (const std::string_view item : message.all(number)) {
    TRY_LET(entry, ProtobufMessage::parse(item));
    const std::string_view value = entry.bytes(2);
    if (!is_utf8(entry.bytes(1)) || (values == Values::text && !is_utf8(value)))
      return fail(Code::bad_request, "{} is not in UTF-8", key);
    object_at(document, key)[entry.bytes(1)] = values == Values::bytes ? to_base64(value) : std::string(value);
  }
  return {};
}

Result<json::object> metadata_in(std::string_view bytes) {
  TRY_LET(given, ProtobufMessage::parse(bytes));
  json::object metadata;
  for (const auto& [number, key] : std::map<std::uint32_t, const char*>{
           {1, "name"}, {2, "generateName"}, {3, "namespace"}, {5, "uid"}, {6, "resourceVersion"}}) {
    if (!given.bytes(number).empty()) metadata[key] = given.bytes(number);
  }
  TRY(take_map(given, 11, Values::text, metadata, "labels"));
  TRY(take_map(given, 12, Values::text, metadata, "annotations"));
  for (const std::string_view item : given.all(13)) {
    TRY_LET(owner, ProtobufMessage::parse(item));
    append_at(metadata, "ownerReferences",
              json::object{{"kind", owner.bytes(1)},
                           {"name", owner.bytes(3)},
                           {"uid", owner.bytes(4)},
                           {"apiVersion", owner.bytes(5)},
                           {"controller", owner.number(6) != 0}});
  }
  for (const std::string_view item : given.all(14)) append_at(metadata, "finalizers", json::string(item));
  return metadata;
}

}  // namespace

Result<json::object> document_from_protobuf(std::string_view bytes) {
  constexpr std::string_view magic{"k8s\0", 4};
  if (!bytes.starts_with(magic)) return fail(Code::bad_request, "the body is not Kubernetes' protobuf");
  TRY_LET(envelope, ProtobufMessage::parse(bytes.substr(magic.size())));
  TRY_LET(type, ProtobufMessage::parse(envelope.bytes(1)));
  const std::string_view kind = type.bytes(2);
  if (!is_among(kind, "Namespace Secret ConfigMap"))
    return fail(Code::unsupported_media, "send a {} as application/json", quote(kind));
  TRY_LET(body, ProtobufMessage::parse(envelope.bytes(2)));
  TRY_LET(metadata, metadata_in(body.bytes(1)));
  json::object document{{"apiVersion", type.bytes(1)}, {"kind", kind}, {"metadata", metadata}};
  if (kind == "Namespace") return document;
  const bool is_secret = kind == "Secret";
  TRY(take_map(body, 2, is_secret ? Values::bytes : Values::text, document, "data"));
  TRY(is_secret ? take_map(body, 4, Values::text, document, "stringData")
                : take_map(body, 3, Values::bytes, document, "binaryData"));
  if (is_secret && !body.bytes(3).empty()) document["type"] = body.bytes(3);
  if (body.number(is_secret ? 5 : 4) != 0) document["immutable"] = true;
  return document;
}

}  // namespace drover
