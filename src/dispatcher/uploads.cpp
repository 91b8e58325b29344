#include "dispatcher/uploads.hpp"

#include <algorithm>

#include "base/waiting.hpp"
#include "model/upload.hpp"
#include "wire/channel.hpp"

namespace drover {
namespace {

bool mounts_upload(const State& state, const std::string& node, std::string_view ns, std::string_view name) {
  const NodeView* view = state.node(node);
  return view != nullptr && std::ranges::any_of(view->members(), [&](const Replica* replica) {
           return replica->meta.ns == ns &&
                  std::ranges::count(state.revision_of(*replica).revision->spec.replica_template.upload_names(), name) >
                      0;
         });
}

Result<std::vector<ObjectPtr>> upload_parts_for(const State& state, const std::string& node, std::string_view wanted) {
  const auto [ns, name] = cut(wanted, '/').value_or(std::pair("", ""));
  const auto* upload = state.get<Upload>(ns, name);
  if (upload == nullptr || !mounts_upload(state, node, ns, name))
    return fail(Code::not_found, "the cluster has no such Upload for this node");
  std::vector<ObjectPtr> parts;
  for (const PartReference& reference : upload->spec.parts) {
    parts.push_back(state.find(UploadPart::info(), ns, reference.hash));
    if (!parts.back()) return fail(Code::not_found, "it has not been sent whole");
  }
  return parts;
}

}  // namespace

Task<> send_upload_to_node(const Cluster& cluster, std::string node, std::string upload, StreamPtr tunnel) {
  const Result<std::vector<ObjectPtr>> parts = upload_parts_for(cluster.state(), node, upload);
  if (!co_await wire::answer_attach(*tunnel, parts ? Result<>() : Failure(parts.error()))) co_return;
  for (const ObjectPtr& part : *parts) {
    if (!co_await tunnel->write(encode_frame(0, part->as<UploadPart>()->data.raw))) co_return;
    co_await yield();
  }
  if (co_await tunnel->write(encode_frame(0, ""))) tunnel->finish_writing();
}

}  // namespace drover
