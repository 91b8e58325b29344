#pragma once

#include <string>
#include <string_view>

#include "model/fields.hpp"

namespace drover {

using Labels = NameMap<std::string>;

inline constexpr std::string_view default_namespace = "default";
/// Labels with this prefix are set by Drover alone.
inline constexpr std::string_view own_label_prefix = "drover.dev/";
inline constexpr std::string_view simulated_label = "drover.dev/simulated";

/// Accepts up to 63 lower-case letters, digits and dashes, as in one part of a host name.
FieldError check_short_name(std::string_view name);
/// Like `check_short_name`, but accepts up to 253 characters, and dots too.
FieldError check_name(std::string_view name);
FieldError check_label_key(std::string_view key);
FieldError check_label_value(std::string_view value);
void check_labels(const Labels& labels, ValidationErrors& faults);
/// For labels that go beside Drover's own, on containers and nodes.
void check_user_labels(const Labels& labels, ValidationErrors& faults);
/// For labels that only an engine sees, which may be any text.
void check_engine_labels(const Labels& labels, ValidationErrors& faults);
/// The engine labels that are also valid on an object.
Labels valid_labels_in(Labels labels);
/// `text` if it is a short name of up to 50 characters, and otherwise one that looks like it and is its own.
std::string short_name_from(std::string_view text);
/// A key of a Secret or a ConfigMap, which can become a file's name.
FieldError check_data_key(std::string_view key);
FieldError check_absolute_path(std::string_view path);
/// A path that stays inside the folder that it starts from.
FieldError check_inner_path(std::string_view path);
FieldError check_not_empty(std::string_view text);
/// For the fields `cron` and `timeZone`.
void check_schedule(std::string_view cron, const std::string& time_zone, ValidationErrors& faults);

inline constexpr std::string_view default_registry = "docker.io";
/// An image's name as an engine lists it: with a tag, and without the default registry.
std::string listed_image_name(std::string_view image);
/// The start of the tag of an image that `apply` has built. No registry is asked for such a one.
inline constexpr std::string_view built_tag_prefix = "drover-build-";
/// What a container or a scratch volume of a workload's replica is called in the engine.
std::string engine_name_of(std::string_view ns, std::string_view replica, std::string_view part);

/// `namespace/name`: how objects of one kind are keyed and ordered.
std::string qualified(std::string_view ns, std::string_view name);

}  // namespace drover
