#include "cli/workloads/upload/uploading.hpp"

#include "base/random.hpp"
#include "cli/output.hpp"
#include "cli/workloads/upload/packing.hpp"
#include "model/job.hpp"

namespace drover {
namespace {

constexpr std::string_view usual_upload_path = "/workspace";
constexpr std::string_view upload_volume_name = "upload";

/// `source` says what fills the volume, as in a template's `volumes`.
void mount_as_working_directory(json::object& document, const std::string& path, json::object source) {
  json::object& replica_template = object_in(document, "spec.template");
  source["name"] = upload_volume_name;
  // A one-off of a Job inherits that Job's upload, and this one takes its place.
  const auto put = [](json::array& list, json::object item) {
    const auto is_earlier = [](const json::value& other) { return Peek(other)["name"].text() == upload_volume_name; };
    list.erase(std::remove_if(list.begin(), list.end(), is_earlier), list.end());
    list.emplace_back(std::move(item));
  };
  put(array_at(replica_template, "volumes"), std::move(source));
  json::object& container = array_at(replica_template, "containers").front().as_object();
  container["workingDir"] = path;
  put(array_at(container, "volumeMounts"), {{"name", upload_volume_name}, {"mountPath", path}});
}

/// Gives how many bytes it has sent.
Task<Result<std::int64_t>> send_missing_parts(Client& client, const Target& upload, const PackedFolder& packed) {
  const std::string route = upload.path() + "/parts";
  CO_TRY_LET(reply, co_await client.call({"GET", route}));
  Strings bodies;
  std::int64_t sent = 0;
  for (const Peek hash : Peek(reply)["missing"].items()) {
    const std::string* part = lookup(packed.parts, hash.text());
    if (part == nullptr) co_return fail(Code::failed, "the server asks for a part that {} lacks", upload.title());
    const std::string frame = encode_frame(0, *part);
    if (bodies.empty() || bodies.back().size() + frame.size() > largest_object) bodies.emplace_back();
    bodies.back() += frame;
    sent += std::ssize(*part);
  }
  for (std::string& body : bodies)
    CO_TRY(co_await client.call({"POST", route, {}, {{"content-type", "application/octet-stream"}}, std::move(body)}));
  co_return sent;
}

Task<Result<json::object>> fill_and_submit(Client& client, const Target& upload, const PackedFolder& packed,
                                           const json::object& document) {
  const Result<std::int64_t> sent = co_await send_missing_parts(client, upload, packed);
  if (!sent) co_return while_doing("--upload", sent.error());
  say_to_stderr(fmt::format("Uploaded {}: {} compressed, of which {} had to be sent.",
                            counted(packed.spec.files, "file"), size_in_words(packed.spec.size()),
                            size_in_words(*sent)));
  co_return co_await client.send("POST", client.target(Job::info()).path(), document);
}

void print_files_to_upload(const WorkingFolder& folder, const PackedFolder& packed) {
  say_to_stderr(fmt::format("Would upload {}, {} compressed:", counted(packed.spec.files, "file"),
                            size_in_words(packed.spec.size())));
  for (const DiskEntry& entry : folder.entries) {
    if (entry.header.type != FileHeader::Type::folder) say_to_stderr("  " + entry.name);
  }
}

}  // namespace

Task<Result<json::object>> submit_with_upload(Client& client, UploadRequest request, json::object& document) {
  const std::string path = request.workdir.empty() ? std::string(usual_upload_path) : request.workdir;
  if (!path.starts_with('/') || path.find_first_not_of('/') == std::string::npos)
    co_return fail(Code::bad_request, "--workdir: the upload is put there, so give an absolute path other than /");
  const Result<WorkingFolder> folder = co_await list_working_folder(request.folder);
  if (!folder) co_return while_doing("--upload " + request.folder, folder.error());
  const Result<PackedFolder> packed = pack_folder(*folder);
  if (!packed) co_return while_doing("--upload " + request.folder, packed.error());
  if (!folder->outward_links.empty())
    say_to_stderr(fmt::format("Links that lead out of the folder are left out: {}. Mount what they lead to with -v.",
                              join_some(folder->outward_links, 5)));

  // The Upload does not exist yet, so an empty folder stands in for it.
  mount_as_working_directory(document, path, {{"emptyDir", json::object()}});
  CO_TRY_LET(checked, co_await client.send("POST", client.target(Job::info()).path(), document, {{"dryRun", "All"}}));
  // The server holds an Upload to the hash in its name, so nobody can put other files in the place of these.
  const Target upload = client.target(Upload::info(), fmt::format("{}-{}.{}", Peek(document)["metadata"]["name"].text(),
                                                                  Random::from_system().name_suffix(),
                                                                  UploadPart::name_for(encode(packed->spec.parts))));
  mount_as_working_directory(document, path, {{"upload", string_map({{"name", upload.name}})}});
  if (request.dry_run) {
    print_files_to_upload(*folder, *packed);
    co_return std::move(checked);
  }

  Upload record;
  record.meta.name = upload.name;
  record.spec = packed->spec;
  CO_TRY(co_await client.send("POST", client.target(Upload::info()).path(), object_json(record)));
  Result<json::object> made = co_await fill_and_submit(client, upload, *packed, document);
  // The server refuses this if the Job was made after all.
  if (!made) (void)co_await client.call({"DELETE", upload.path()});
  co_return made;
}

}  // namespace drover
