#include "model/image.hpp"

#include "base/encoding.hpp"
#include "model/names.hpp"

namespace drover {
namespace {

constexpr std::string_view pinned_tag_prefix = "drover-pin-";
/// The repository of the pinned name of an image that a template names by its id.
constexpr std::string_view repository_for_ids = "drover-image";

std::string_view tag_of_image(std::string_view image) {
  const auto halves = cut(split(split(image, '@').front(), '/').back(), ':');
  return halves ? halves->second : "";
}

/// Engines differ in whether they write an empty field, and how, so those are left out.
void describe_setting(Peek value, json::array& parts) {
  json::array own;
  if (!value.text().empty()) own.emplace_back(value.text());
  if (value.integer() != 0) own.emplace_back(value.integer());
  for (const Peek item : value.items()) own.emplace_back(item.text());
  for (const auto& [key, text] : value.texts()) own.emplace_back(json::array{key, text});
  parts.emplace_back(std::move(own));
}

}  // namespace

bool ImagePin::is_same_image(const ImagePin& other) const {
  if (!digest.empty() && digest == other.digest) return true;
  bool has_common_architecture = false;
  for (const auto& [architecture, ours] : contents) {
    const std::string* theirs = lookup(other.contents, architecture);
    if (theirs != nullptr && *theirs != ours) return false;
    has_common_architecture |= theirs != nullptr;
  }
  return has_common_architecture;
}

void ImagePin::learn_from(const ImagePin& later) {
  if (digest.empty()) contents.insert(later.contents.begin(), later.contents.end());
  for (const std::string& architecture : later.architectures) {
    if (std::ranges::count(architectures, architecture) == 0) architectures.push_back(architecture);
  }
}

bool ImagePin::runs_on(std::string_view node_architecture) const {
  return architectures.empty() || std::ranges::any_of(architectures, [&](const std::string& architecture) {
           return runs_natively(node_architecture, architecture);
         });
}

std::string ImagePin::in_short() const {
  if (!digest.empty()) return fmt::format("{:.19}", digest);
  return fmt::format("local:{:.12}", contents.empty() ? "" : contents.begin()->second);
}

void ImagePin::describe(Fields<ImagePin>& fields) {
  fields.add("digest", &ImagePin::digest, "In its registry. An image that exists only on nodes has none.");
  fields.add("contents", &ImagePin::contents, "A hash of its layers and settings, for each architecture that had it.");
  fields.add("architectures", &ImagePin::architectures, "Those that it can be had for, if that is known.");
  fields.add("node", &ImagePin::node, "The node whose tag was read, unless the registry was asked.");
  fields.add("newerThan", &ImagePin::newer_than, "Another node's tag counts as moved only if it was built after this.");
  fields.add("inherited", &ImagePin::is_inherited, "It was read from containers that an earlier release started.");
}

void UnresolvedImage::describe(Fields<UnresolvedImage>& fields) {
  fields.add("message", &UnresolvedImage::message, "Why it could not be resolved.");
  fields.add("mayPull", &UnresolvedImage::may_pull, "Nodes try to pull it by its name meanwhile.");
}

std::string PrivateImage::name_for(std::string_view scope) { return short_hash(scope, 32); }

const Kind& PrivateImage::info() {
  static const Kind kind{"drover.dev", "v1", "PrivateImage", "privateimages", {}, false, "", make, true};
  return kind;
}

void PrivateImage::describe(Fields<PrivateImage>& fields) {
  fields.add("scope", &PrivateImage::scope);
  fields.add("namespaces", &PrivateImage::namespaces);
}

ImageFacts ImageFacts::of(Peek inspected) {
  json::array parts;
  describe_setting(inspected["RootFS"]["Layers"], parts);
  describe_setting(inspected["Architecture"], parts);
  const Peek config = inspected["Config"];
  for (const std::string_view key :
       split("Entrypoint Cmd Env User WorkingDir Labels ExposedPorts Volumes StopSignal", ' '))
    describe_setting(config[key], parts);
  for (const std::string_view key : split("Test Interval Timeout StartPeriod Retries", ' '))
    describe_setting(config["Healthcheck"][key], parts);

  ImageFacts facts{.id = inspected["Id"].text(),
                   .contents = short_hash(to_json(parts), 32),
                   .built = parse_time(inspected["Created"].text()).value_or(Time()),
                   .architecture = inspected["Architecture"].text()};
  for (const Peek tag : inspected["RepoTags"].items()) facts.tags.push_back(tag.text());
  for (const Peek digest : inspected["RepoDigests"].items()) facts.digests.push_back(digest.text());
  return facts;
}

std::string ImageFacts::digest_in(std::string_view image) const {
  const auto found = std::ranges::find(digests, repository_of(image), repository_of);
  return found == digests.end() ? "" : digest_named_by(*found);
}

bool runs_natively(std::string_view node_architecture, std::string_view image_architecture) {
  static const NameMap<std::string> runnable{{"x86_64", "amd64 386"},  {"i686", "386"},           {"i386", "386"},
                                             {"aarch64", "arm64 arm"}, {"armv8l", "arm"},         {"armv7l", "arm"},
                                             {"armv6l", "arm"},        {"loongarch64", "loong64"}};
  if (node_architecture.empty() || image_architecture.empty() || node_architecture == image_architecture) return true;
  const std::string* names = lookup(runnable, node_architecture);
  return names != nullptr && is_among(image_architecture, *names);
}

std::string repository_of(std::string_view image) {
  const std::string tagged = listed_image_name(split(image, '@').front());
  return tagged.substr(0, tagged.rfind(':'));
}

std::string digest_named_by(std::string_view image) {
  const auto halves = cut(image, '@');
  return halves ? std::string(halves->second) : "";
}

bool looks_like_image_id(std::string_view image) {
  return image.starts_with("sha256:") ||
         (image.size() >= 4 && image.find_first_not_of("0123456789abcdef") == std::string_view::npos);
}

bool is_built_image(std::string_view image) { return tag_of_image(image).starts_with(built_tag_prefix); }

bool is_pinned_name(std::string_view image) {
  return tag_of_image(image).starts_with(pinned_tag_prefix) || repository_of(image) == repository_for_ids;
}

bool can_be_pulled(std::string_view image) {
  constexpr std::size_t digits_of_short_id = 12;
  const bool is_id = looks_like_image_id(image) && image.size() >= digits_of_short_id;
  return !is_id && !is_built_image(image) && !is_pinned_name(image);
}

std::string privacy_scope_of(std::string_view image) {
  return is_built_image(image) ? listed_image_name(image) : repository_of(image);
}

std::string pinned_name(std::string_view image, const ImagePin& pin, std::string_view architecture) {
  // A built image's tag is already named after its contents.
  if (is_built_image(image)) return listed_image_name(image);
  const std::string* contents = lookup(pin.contents, architecture);
  if (pin.digest.empty() && contents == nullptr) return "";
  const std::string_view hash = pin.digest.empty() ? *contents : split(pin.digest, ':').back();
  return fmt::format("{}:{}{:.32}", looks_like_image_id(image) ? repository_for_ids : repository_of(image),
                     pinned_tag_prefix, hash);
}

}  // namespace drover
