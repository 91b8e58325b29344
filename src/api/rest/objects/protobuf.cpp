#include "api/rest/objects/protobuf.hpp"

#include "base/encoding.hpp"
#include "base/time.hpp"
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

using FieldNames = std::initializer_list<std::pair<std::uint32_t, const char*>>;

/// The members that are strings and are not empty.
Result<json::object> texts_in(std::string_view bytes, FieldNames names) {
  TRY_LET(message, ProtobufMessage::parse(bytes));
  json::object members;
  for (const auto& [number, key] : names) {
    if (!is_utf8(message.bytes(number))) return fail(Code::bad_request, "{} is not in UTF-8", key);
    if (!message.bytes(number).empty()) members[key] = message.bytes(number);
  }
  return members;
}

/// Each is written with microseconds, which is also good where whole seconds would do.
Result<> take_times(const ProtobufMessage& message, FieldNames names, json::object& members) {
  constexpr std::uint64_t end_of_year_9999 = 253'402'300'799;
  for (const auto& [number, key] : names) {
    if (message.bytes(number).empty()) continue;
    TRY_LET(time, ProtobufMessage::parse(message.bytes(number)));
    if (time.number(1) > end_of_year_9999) return fail(Code::bad_request, "{} is out of range", key);
    const std::string text = format_time(Time(std::chrono::seconds(time.number(1))));
    members[key] = fmt::format("{}.{:06}Z", text.substr(0, text.find_first_of(".Z")), time.number(2) / 1000);
  }
  return {};
}

std::int64_t int32_in(const ProtobufMessage& message, std::uint32_t number) {
  return static_cast<std::int32_t>(message.number(number));
}

Result<> take_lease(const ProtobufMessage& body, json::object& document) {
  TRY_LET(given, ProtobufMessage::parse(body.bytes(2)));
  TRY_LET(spec, texts_in(body.bytes(2), {{1, "holderIdentity"}, {6, "strategy"}, {7, "preferredHolder"}}));
  TRY(take_times(given, {{3, "acquireTime"}, {4, "renewTime"}}, spec));
  if (int32_in(given, 2) != 0) spec["leaseDurationSeconds"] = int32_in(given, 2);
  spec["leaseTransitions"] = int32_in(given, 5);
  document["spec"] = std::move(spec);
  return {};
}

Result<> take_event(std::string_view bytes, json::object& document) {
  TRY_LET(body, ProtobufMessage::parse(bytes));
  TRY_LET(texts, texts_in(bytes, {{3, "reason"},
                                  {4, "message"},
                                  {9, "type"},
                                  {12, "action"},
                                  {14, "reportingComponent"},
                                  {15, "reportingInstance"}}));
  document.insert(texts.begin(), texts.end());
  for (const auto& [number, key] : FieldNames{{2, "involvedObject"}, {13, "related"}}) {
    TRY_LET(reference, texts_in(body.bytes(number), {{1, "kind"},
                                                     {2, "namespace"},
                                                     {3, "name"},
                                                     {4, "uid"},
                                                     {5, "apiVersion"},
                                                     {6, "resourceVersion"},
                                                     {7, "fieldPath"}}));
    if (!reference.empty()) document[key] = std::move(reference);
  }
  TRY_LET(source, texts_in(body.bytes(5), {{1, "component"}, {2, "host"}}));
  document["source"] = std::move(source);
  if (int32_in(body, 8) != 0) document["count"] = int32_in(body, 8);
  if (!body.bytes(11).empty()) {
    TRY_LET(series, ProtobufMessage::parse(body.bytes(11)));
    slot_at(document, "series.count") = int32_in(series, 1);
    TRY(take_times(series, {{2, "lastObservedTime"}}, object_at(document, "series")));
  }
  return take_times(body, {{6, "firstTimestamp"}, {7, "lastTimestamp"}, {10, "eventTime"}}, document);
}

Result<json::object> delete_options_in(std::string_view bytes) {
  TRY_LET(given, ProtobufMessage::parse(bytes));
  TRY_LET(options, texts_in(bytes, {{4, "propagationPolicy"}, {5, "dryRun"}}));
  TRY_LET(preconditions, texts_in(given.bytes(2), {{1, "uid"}, {2, "resourceVersion"}}));
  options["preconditions"] = std::move(preconditions);
  if (given.number(3) != 0) options["propagationPolicy"] = "Orphan";
  return std::move(options);
}

Result<json::object> metadata_in(std::string_view bytes) {
  TRY_LET(given, ProtobufMessage::parse(bytes));
  TRY_LET(metadata,
          texts_in(bytes, {{1, "name"}, {2, "generateName"}, {3, "namespace"}, {5, "uid"}, {6, "resourceVersion"}}));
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
  if (kind == "DeleteOptions") return delete_options_in(envelope.bytes(2));
  if (!is_among(kind, "Namespace Secret ConfigMap Lease Event"))
    return fail(Code::unsupported_media, "send a {} as application/json", quote(kind));
  TRY_LET(body, ProtobufMessage::parse(envelope.bytes(2)));
  TRY_LET(metadata, metadata_in(body.bytes(1)));
  json::object document{{"apiVersion", type.bytes(1)}, {"kind", kind}, {"metadata", metadata}};
  if (kind == "Lease") TRY(take_lease(body, document));
  if (kind == "Event") TRY(take_event(envelope.bytes(2), document));
  if (!is_among(kind, "Secret ConfigMap")) return document;
  const bool is_secret = kind == "Secret";
  TRY(take_map(body, 2, is_secret ? Values::bytes : Values::text, document, "data"));
  TRY(is_secret ? take_map(body, 4, Values::text, document, "stringData")
                : take_map(body, 3, Values::bytes, document, "binaryData"));
  if (is_secret && !body.bytes(3).empty()) document["type"] = body.bytes(3);
  if (body.number(is_secret ? 5 : 4) != 0) document["immutable"] = true;
  return document;
}

}  // namespace drover
