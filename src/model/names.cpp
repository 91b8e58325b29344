#include "model/names.hpp"

#include "base/cron.hpp"
#include "base/encoding.hpp"

namespace drover {
namespace {

bool is_alphanumeric(char letter) {
  return (letter >= '0' && letter <= '9') || (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z');
}

bool is_made_of(std::string_view text, std::string_view punctuation) {
  return std::ranges::all_of(
      text, [&](char letter) { return is_alphanumeric(letter) || punctuation.find(letter) != text.npos; });
}

/// Letters and digits, with some punctuation between them.
bool is_word(std::string_view text, std::size_t longest, std::string_view punctuation) {
  return !text.empty() && text.size() <= longest && is_made_of(text, punctuation) && is_alphanumeric(text.front()) &&
         is_alphanumeric(text.back());
}

FieldError check_lower_word(std::string_view name, std::size_t longest, std::string_view punctuation) {
  if (is_word(name, longest, punctuation) && lowercase(name) == name) return std::nullopt;
  return fmt::format("{} is not a valid name: use up to {} lower-case letters and digits, with {} between them",
                     quote(name), longest, punctuation.size() == 1 ? "dashes" : "dashes or dots");
}

}  // namespace

FieldError check_short_name(std::string_view name) { return check_lower_word(name, 63, "-"); }

FieldError check_name(std::string_view name) { return check_lower_word(name, 253, "-."); }

FieldError check_label_key(std::string_view key) {
  const auto halves = cut(key, '/');
  if (is_word(halves ? halves->second : key, 63, "-_.") && (!halves || !check_name(halves->first))) return std::nullopt;
  return fmt::format(
      "{} is not a valid key: use up to 63 letters and digits with - _ . between them, "
      "after a prefix such as example.com/ if you like",
      quote(key));
}

FieldError check_label_value(std::string_view value) {
  if (value.empty() || is_word(value, 63, "-_.")) return std::nullopt;
  return fmt::format("{} is not a valid label value: use up to 63 letters and digits with - _ . between them",
                     quote(value));
}

void check_labels(const Labels& labels, ValidationErrors& faults) {
  for (const auto& [key, value] : labels) {
    if (const FieldError objection = check_label_key(key)) faults.add(key, *objection);
    if (const FieldError objection = check_label_value(value)) faults.add(key, *objection);
  }
}

void check_user_labels(const Labels& labels, ValidationErrors& faults) {
  check_labels(labels, faults);
  check_engine_labels(labels, faults);
}

void check_engine_labels(const Labels& labels, ValidationErrors& faults) {
  for (const auto& [key, value] : labels) {
    if (key.starts_with(own_label_prefix)) faults.add(key, "labels under drover.dev/ are Drover's own");
  }
}

Labels valid_labels_in(Labels labels) {
  std::erase_if(labels,
                [](const auto& label) { return check_label_key(label.first) || check_label_value(label.second); });
  return labels;
}

std::string short_name_from(std::string_view text) {
  if (text.size() <= 50 && !check_short_name(text)) return std::string(text);
  std::string stem;
  for (const char letter : lowercase(text.substr(0, 42))) {
    if (is_alphanumeric(letter) || (!stem.empty() && stem.back() != '-'))
      stem += is_alphanumeric(letter) ? letter : '-';
  }
  return fmt::format("{}{}{}", stem, stem.empty() || stem.back() == '-' ? "" : "-", short_hash(text, 6));
}

FieldError check_data_key(std::string_view key) {
  if (!key.empty() && key.size() <= 253 && is_made_of(key, "-_.") && key != "." && key != "..") return std::nullopt;
  return fmt::format("{} is not a valid key: use up to 253 letters, digits and - _ .", quote(key));
}

FieldError check_absolute_path(std::string_view path) {
  if (path.starts_with('/')) return std::nullopt;
  return fmt::format("{} must start with /", quote(path));
}

FieldError check_inner_path(std::string_view path) {
  const auto orphans = [](std::string_view part) { return part.empty() || part == "." || part == ".."; };
  if (std::ranges::none_of(split(path, '/'), orphans)) return std::nullopt;
  return fmt::format("{} must be a relative path with no empty, . or .. part", quote(path));
}

void check_schedule(std::string_view cron, const std::string& time_zone, ValidationErrors& faults) {
  if (const Result<> known = check_time_zone(time_zone); !known) return faults.add("timeZone", known.error().message);
  if (const Result<Cron> read = Cron::parse(cron); !read) faults.add("cron", read.error().message);
}

FieldError check_not_empty(std::string_view text) {
  return text.empty() ? FieldError("must not be empty") : std::nullopt;
}

std::string listed_image_name(std::string_view image) {
  for (const std::string_view usual :
       {std::string_view("index.docker.io"), default_registry, std::string_view("library")}) {
    if (const auto halves = cut(image, '/'); halves && halves->first == usual) image = halves->second;
  }
  return fmt::format("{}{}", image, cut(split(image, '/').back(), ':') ? "" : ":latest");
}

std::string engine_name_of(std::string_view ns, std::string_view replica, std::string_view part) {
  return fmt::format("{}_{}_{}", ns, replica, part);
}

std::string qualified(std::string_view ns, std::string_view name) {
  std::string key;
  key.reserve(ns.size() + name.size() + 1);
  return key.append(ns).append("/").append(name);
}

}  // namespace drover
