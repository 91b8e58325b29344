#include "api/rest/objects/deletes.hpp"

#include "api/common/status.hpp"
#include "api/rest/objects/paging.hpp"
#include "api/rest/objects/protobuf.hpp"
#include "api/rest/objects/submissions.hpp"
#include "base/yielder.hpp"
#include "cluster/access/ownership.hpp"
#include "cluster/deletion.hpp"
#include "cluster/kinds/strategy.hpp"
#include "model/definition.hpp"
#include "plan/plan.hpp"

namespace drover {
namespace {

/// Kubernetes' clients send these in the body, and people in the query.
Result<Call> with_delete_body(const Call& call) {
  Call merged{call};
  if (call.request.body.empty()) return merged;
  TRY_LET(body, call.media_type() == protobuf_type ? document_from_protobuf(call.request.body) : call.body());
  for (const auto& member : body) {
    const Peek value(member.value());
    if (member.key() == "apiVersion" || member.key() == "kind" || !value.exists()) continue;
    if (member.key() == "preconditions") {
      for (const auto& inner : value.members())
        merged.request.query.emplace_back(inner.key(), Peek(inner.value()).text());
    } else if (member.value().is_array()) {
      for (const Peek item : value.items()) merged.request.query.emplace_back(member.key(), item.text());
    } else {
      merged.request.query.emplace_back(member.key(),
                                        member.value().is_string() ? value.text() : to_json(member.value()));
    }
  }
  return merged;
}

Result<DeleteOptions> delete_options(const Call& call, const Object& object) {
  TRY(call.allow_only({"dryRun", "propagationPolicy", "gracePeriodSeconds", "data", "uid", "resourceVersion"}));
  const Pairs& query = call.request.query;
  for (const auto& [name, actual] :
       {std::pair("uid", object.meta.uid), std::pair("resourceVersion", object.meta.resource_version)}) {
    if (!query.get(name).empty() && query.get(name) != actual)
      return fail(Code::conflict, "{} has another {} now", object.title(), name);
  }
  const std::string policy = query.get("propagationPolicy");
  if (!policy.empty() && policy != "Orphan" && policy != "Background" && policy != "Foreground") {
    return fail(Code::bad_request, "propagationPolicy must be Orphan, Background or Foreground, not {}", quote(policy));
  }
  TRY_LET(grace, call.count("gracePeriodSeconds"));
  if (grace > 0)
    return fail(Code::bad_request,
                "gracePeriodSeconds can only be 0, to force; a workload's stop.timeout sets the time");
  TRY_LET(data, call.flag("data"));
  return DeleteOptions{policy == "Orphan", grace.has_value(), data};
}

HttpResponse deletion_reply(const Call& call, const Object& object) {
  const Result<ObjectPtr> remains = call.target();
  if (!call.kind->definition) return json_response(object_text(remains ? **remains : object), remains ? 202 : 200);
  if (remains) return json_response(text_of_view(call, **remains));
  json::object status{{"apiVersion", "v1"}, {"kind", "Status"}, {"metadata", json::object()}, {"status", "Success"}};
  status["details"] = string_map(
      {{"name", call.name}, {"group", call.kind->group}, {"kind", call.kind->plural}, {"uid", object.meta.uid}});
  return json_response(to_json(status));
}

/// Gives whether there is more to do.
Result<bool> delete_slice(Cluster& cluster, const Object& object, DeleteOptions options) {
  const ObjectPtr present = cluster.state().find(object.kind(), object.meta.ns, object.meta.name);
  if (!present || present->meta.uid != object.meta.uid) return false;
  options.budget = largest_step;
  Transaction transaction(cluster);
  TRY(delete_object(transaction, *present, options));
  const bool is_spent = transaction.mark() >= options.budget;
  TRY(transaction.commit());
  // For the other kinds, a large deletion is whole, or the control loop goes on with it.
  return is_spent && (options.force || traits_of(object.kind()).is_deleted_in_slices);
}

Task<Result<HttpResponse>> delete_in_slices(const Call& call) {
  CO_TRY_LET(object, call.target());
  CO_TRY_LET(options, delete_options(call, *object));
  while (true) {
    CO_TRY_LET(has_more, delete_slice(call.cluster, *object, options));
    if (!has_more) co_return deletion_reply(call, *object);
    CO_TRY(co_await call.cluster.durable());
  }
}

Result<Collection> collection_to_delete(const Call& call) {
  TRY(call.allow_only({"dryRun", "labelSelector", "fieldSelector"}));
  TRY_LET(selector, Selector::parse(*call.kind, call.request.query.get("labelSelector"),
                                    call.request.query.get("fieldSelector")));
  return Collection{*call.kind, call.ns, std::move(selector)};
}

/// Deletes the members of a collection one by one, and lists them in its reply.
class CollectionDeletion {
 public:
  CollectionDeletion(const Call& call, const Collection& collection) : call_(call), collection_(collection) {
    out_.open('{');
    out_.member("apiVersion", call.api_version);
    out_.member("kind", call.kind->name + "List");
    out_.key("items");
    out_.open('[');
  }

  Result<> take(Transaction& transaction, const Object& listed) {
    const ObjectPtr object = transaction.state().find(*call_.kind, call_.ns, listed.meta.name);
    if (!collection_.covers(object)) return {};
    TRY(check_ownership_of_all(transaction.state(), call_.caller, *object));
    write_object(*object, out_, call_.api_version);
    return delete_object(transaction, *object);
  }

  HttpResponse finish() {
    out_.close(']');
    out_.key("metadata");
    out_.value(json::object{{"resourceVersion", std::to_string(call_.cluster.revision())}});
    out_.close('}');
    return json_response(std::move(text_));
  }

 private:
  const Call& call_;
  const Collection& collection_;
  std::string text_;
  JsonWriter out_{text_};
};

/// As in Kubernetes, each member is deleted by itself.
Task<Result<HttpResponse>> delete_collection(const Call& call) {
  CO_TRY_LET(collection, collection_to_delete(call));
  CollectionDeletion deletion(call, collection);
  Yielder yielder(call.cluster.loop());
  for (const ObjectPtr& listed : call.cluster.state().list(*call.kind, call.ns)) {
    if (yielder.is_due()) co_await yielder.rest();
    Transaction transaction(call.cluster);
    CO_TRY(deletion.take(transaction, *listed));
    CO_TRY(transaction.commit());
  }
  co_return deletion.finish();
}

}  // namespace

bool is_dry_deletion(const Call& call) { return with_delete_body(call).and_then(&Call::is_dry_run).value_or(false); }

Result<HttpResponse> rehearse_deletion(const Call& given) {
  TRY_LET(call, with_delete_body(given));
  Transaction never_committed(call.cluster);
  if (call.name.empty()) {
    TRY_LET(collection, collection_to_delete(call));
    CollectionDeletion deletion(call, collection);
    for (const ObjectPtr& listed : call.cluster.state().list(*call.kind, call.ns))
      TRY(deletion.take(never_committed, *listed));
    return deletion.finish();
  }
  TRY_LET(object, call.target());
  TRY_LET(options, delete_options(call, *object));
  TRY(delete_object(never_committed, *object, options));
  return deletion_reply(call, *object);
}

Task<Result<HttpResponse>> serve_deletion(const Call& given) {
  CO_TRY_LET(call, with_delete_body(given));
  // A dryRun that is misspelt must delete nothing.
  CO_TRY(call.is_dry_run());
  co_return co_await (call.name.empty() ? delete_collection(call) : delete_in_slices(call));
}

}  // namespace drover
