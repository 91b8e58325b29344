#include "api/rest/objects/submissions.hpp"

#include "api/rest/objects/protobuf.hpp"
#include "base/json_patch.hpp"
#include "base/json_path.hpp"
#include "base/yaml.hpp"
#include "model/config.hpp"
#include "model/definition.hpp"
#include "model/lease.hpp"

namespace drover {
namespace {

Result<json::value> applied_document(const Call& call) {
  if (Result<json::value> plain = parse_json(call.request.body)) return plain;
  const Result<std::vector<YamlNode::Ptr>> documents = parse_yaml(call.request.body, "the body");
  if (!documents) return fail(Code::bad_request, "{}", documents.error().message);
  if (documents->size() != 1) return fail(Code::bad_request, "an apply is one document");
  return yaml_to_json(*documents->front());
}

Result<json::object> patched(const Call& call, json::value view) {
  const std::string type = call.media_type();
  TRY_LET(patch, is_server_side_apply(call) ? applied_document(call) : parse_json(call.request.body));
  const bool is_strategic = type == "application/strategic-merge-patch+json";
  if (type == "application/json-patch+json") {
    TRY(json_patch(view, patch));
  } else if (!type.empty() && !is_strategic && !is_server_side_apply(call) && type != "application/merge-patch+json") {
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
  if (call.request.method == "PATCH") return patched(call, view_of(call, *current));
  TRY_LET(document, call.media_type() == protobuf_type ? document_from_protobuf(call.request.body) : call.body());
  if (json::value* metadata = document.if_contains("metadata");
      metadata != nullptr && metadata->is_object() && !call.ns.empty()) {
    const json::value& ns = metadata->get_object().emplace("namespace", call.ns).first->value();
    if (Peek(ns).text() != call.ns)
      return fail(Code::bad_request, "the document's namespace is not {}, as the path says", quote(call.ns));
  }
  if (!call.kind->definition && call.kind != &Lease::info()) return std::move(document);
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

/// As in Kubernetes, a client that names no manager is known by its program.
Result<FieldManager> manager_of(const Call& call) {
  constexpr std::size_t longest_name = 128;
  const std::string named = call.request.query.get("fieldManager");
  if (named.size() > longest_name || printable(named) != named)
    return invalid_field("PatchOptions", "fieldManager", "it must be at most 128 printable characters");
  TRY_LET(forces, call.flag("force"));
  if (is_server_side_apply(call) && named.empty())
    return invalid_field("PatchOptions", "fieldManager", "an apply must name its manager");
  if (forces && !is_server_side_apply(call))
    return invalid_field("PatchOptions", "force", "it is only for a server-side apply");
  FieldManager manager{
      .is_named = !named.empty(), .api_version = call.api_version, .subresource = call.subresource, .forces = forces};
  const std::string agent = call.request.headers.get("user-agent");
  if (manager.is_named) {
    manager.name = named;
  } else if (!agent.empty()) {
    manager.name = printable(split(agent, '/').front().substr(0, longest_name));
  }
  return manager;
}

Result<Admitted> take_applied(Transaction& transaction, const Call& call, const AdmissionOptions& manner) {
  TRY_LET(given, applied_document(call));
  const Peek metadata = Peek(given)["metadata"];
  if (Peek(given)["apiVersion"].text() != call.api_version || Peek(given)["kind"].text() != call.kind->name)
    return fail(Code::bad_request, "an apply must say apiVersion: {} and kind: {}, as the path does", call.api_version,
                call.kind->name);
  if (metadata["name"].text() != call.name ||
      (metadata["namespace"].exists() && metadata["namespace"].text() != call.ns))
    return fail(Code::bad_request, "the document's name or namespace is not that of the path");
  if (!call.ns.empty()) slot_at(given.get_object(), "metadata.namespace") = call.ns;

  const Result<ObjectPtr> current = call.target();
  if (!current && (current.error().code != Code::not_found || !call.subresource.empty()))
    return Failure(current.error());
  if (!call.ns.empty() && transaction.state().get<Namespace>("", call.ns) == nullptr)
    return not_found(Namespace::info(), "", call.ns);
  return apply_as_manager(transaction, *call.kind, current.value_or(nullptr).get(), std::move(given.get_object()),
                          manner);
}

Result<AdmissionOptions> manner_of(const Call& call) {
  const std::string asked = call.request.query.get("fieldValidation");
  if (!asked.empty() && !is_among(asked, "Strict Warn Ignore"))
    return fail(Code::bad_request, "fieldValidation must be Strict, Warn or Ignore, not {}", quote(asked));
  TRY_LET(manager, manager_of(call));
  return AdmissionOptions{asked == "Strict"   ? UnknownFields::refuse
                          : asked == "Ignore" ? UnknownFields::drop
                                              : UnknownFields::warn,
                          call.subresource == "status", &call.caller, manager};
}

}  // namespace

bool is_server_side_apply(const Call& call) {
  return call.request.method == "PATCH" && call.media_type() == "application/apply-patch+yaml";
}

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
  if (is_server_side_apply(call) && call.subresource != "scale") return take_applied(transaction, call, manner);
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
