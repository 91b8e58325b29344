#include "api/rest/objects/submissions.hpp"

#include "api/rest/objects/protobuf.hpp"
#include "base/json_patch.hpp"
#include "base/json_path.hpp"
#include "model/config.hpp"
#include "model/definition.hpp"

namespace drover {
namespace {

Result<json::object> patched(const Call& call, json::value view) {
  const std::string type = call.media_type();
  TRY_LET(patch, parse_json(call.request.body));
  const bool is_strategic = type == "application/strategic-merge-patch+json";
  if (type == "application/json-patch+json") {
    TRY(json_patch(view, patch));
  } else if (!type.empty() && !is_strategic && type != "application/merge-patch+json") {
    return fail(Code::unsupported_media, "send application/merge-patch+json, a JSON patch or a strategic one, not {}",
                quote(type));
  } else if (!patch.is_object()) {
    return fail(Code::bad_request, "a merge patch is a JSON object");
  } else if (is_strategic && !call.kind->definition) {
    strategic_patch(view, patch);
  } else {
    // A custom kind has no merge keys for its lists, so its strategic patch is a plain one.
    merge_patch(view, patch);
  }
  return std::move(view.get_object());
}

Result<json::object> given_document(const Call& call, const Object* current) {
  if (call.request.method == "PATCH") {
    if (call.media_type().starts_with("application/apply-patch"))
      return fail(Code::unsupported_media, "there is no server-side apply; apply without --server-side");
    return patched(call, view_of(call, *current));
  }
  TRY_LET(document, call.media_type() == protobuf_type ? document_from_protobuf(call.request.body) : call.body());
  if (json::value* metadata = document.if_contains("metadata");
      metadata != nullptr && metadata->is_object() && !call.ns.empty()) {
    const json::value& ns = metadata->get_object().emplace("namespace", call.ns).first->value();
    if (Peek(ns).text() != call.ns)
      return fail(Code::bad_request, "the document's namespace is not {}, as the path says", quote(call.ns));
  }
  if (!call.kind->definition) return std::move(document);
  if (Peek(document)["apiVersion"].text() != call.api_version)
    return fail(Code::bad_request, "the document's apiVersion is not {}, as the path says", quote(call.api_version));
  if (current != nullptr && Peek(document)["metadata"]["name"].text() != call.name)
    return fail(Code::bad_request, "the document's name is not {}, as the path says", quote(call.name));
  if (current != nullptr && call.subresource != "scale" && !Peek(document)["metadata"]["resourceVersion"].exists())
    return invalid_field(call.kind->name, "metadata.resourceVersion", "an update must say which version it replaces");
  return std::move(document);
}

/// The object's document, with the count of a Scale.
Result<json::object> scaled(const Call& call, const Object& current, Peek scale) {
  const Peek count = scale["spec"]["replicas"];
  if (count.integer() < 0 || (scale["spec"].exists() && !scale.members().at("spec").is_object()) ||
      (count.exists() && !scale["spec"].members().at("replicas").is_int64()))
    return invalid_field("Scale", "spec.replicas", "it must be a whole number from 0 up");
  json::value whole = object_json(current);
  TRY_LET(slot,
          JsonPath::parse(scale_paths_of(*call.kind, call.api_version)->wanted).and_then([&](const JsonPath& path) {
            return path.make(whole);
          }));
  *slot = count.integer();
  slot_at(whole.get_object(), "metadata.resourceVersion") = scale["metadata"]["resourceVersion"].text();
  return std::move(whole.get_object());
}

Result<AdmissionOptions> manner_of(const Call& call) {
  const std::string asked = call.request.query.get("fieldValidation");
  if (!asked.empty() && !is_among(asked, "Strict Warn Ignore"))
    return fail(Code::bad_request, "fieldValidation must be Strict, Warn or Ignore, not {}", quote(asked));
  return AdmissionOptions{asked == "Strict"   ? UnknownFields::refuse
                          : asked == "Ignore" ? UnknownFields::drop
                                              : UnknownFields::warn,
                          call.subresource == "status", &call.caller};
}

}  // namespace

json::object view_of(const Call& call, const Object& object) {
  json::value whole = object_json(object);
  if (call.subresource != "scale") {
    whole.get_object()["apiVersion"] = call.api_version;
    return std::move(whole.get_object());
  }
  const ScalePaths& paths = *scale_paths_of(*call.kind, call.api_version);
  json::object scale{{"apiVersion", "autoscaling/v1"}, {"kind", "Scale"}};
  for (const auto& member : Peek(whole)["metadata"].members()) {
    if (is_among(member.key(), "name namespace uid resourceVersion creationTimestamp"))
      object_at(scale, "metadata")[member.key()] = member.value();
  }
  const auto number_at = [&](const std::string& path, std::int64_t usual) {
    const json::value* value = value_at(whole, path);
    return value != nullptr && value->is_int64() ? value->get_int64() : usual;
  };
  slot_at(scale, "spec.replicas") =
      number_at(paths.wanted, object.as<Workload>() == nullptr ? 0 : object.as<Workload>()->status.desired);
  slot_at(scale, "status.replicas") = number_at(paths.present, 0);
  if (const json::value* selector = value_at(whole, paths.selector)) slot_at(scale, "status.selector") = *selector;
  return scale;
}

std::string text_of_view(const Call& call, const Object& object) {
  if (call.subresource == "scale") return to_json(view_of(call, object));
  std::string text;
  JsonWriter out(text);
  write_object(object, out, call.api_version);
  return text;
}

Result<Admitted> take_submission(Transaction& transaction, const Call& call) {
  TRY_LET(manner, manner_of(call));
  if (call.request.method == "POST") {
    TRY_LET(document, given_document(call, nullptr));
    if (call.kind->definition && !call.ns.empty() && transaction.state().get<Namespace>("", call.ns) == nullptr)
      return not_found(Namespace::info(), "", call.ns);
    return create_object(transaction, *call.kind, std::move(document), manner);
  }
  TRY_LET(current, call.target());
  TRY_LET(given, given_document(call, current.get()));
  TRY_LET(document, call.subresource == "scale" ? scaled(call, *current, Peek(given)) : given);
  return update_object(transaction, *current, std::move(document), manner);
}

}  // namespace drover
