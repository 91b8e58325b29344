#pragma once

#include <set>

#include "base/time.hpp"
#include "base/yaml.hpp"

namespace drover {

class Diagnostics;

/// A value in a file of another format, or the lack of one. Whatever is wrong with it goes to the Diagnostics with its
/// place, and it then reads as absent. Asking a mapping for a key marks that key as dealt with.
class Given {
 public:
  using Members = std::vector<std::pair<std::string, Given>>;

  /// `path` is what messages call it.
  Given(Diagnostics& diagnostics, YamlNode::Ptr node, std::string path);

  /// True if the value is present and not null.
  explicit operator bool() const { return is_there_ && !node_->is_null(); }
  /// True if the value is absent, empty or false, and so asks for nothing.
  bool is_blank() const;
  bool is_list() const { return is_there_ && node_->shape == YamlNode::Shape::list; }
  bool is_mapping() const { return is_there_ && node_->shape == YamlNode::Shape::mapping; }

  Given operator[](std::string_view key) const;
  /// The entries of a mapping whose keys are names and not fields.
  Members members() const;
  std::vector<Given> items() const;
  /// Like `items`, but a single value stands for a list of one.
  std::vector<Given> one_or_more() const;

  std::string text(std::string_view usual = "") const;
  Strings texts() const;
  NameMap<std::string> text_map() const;
  std::optional<std::int64_t> integer() const;
  /// A file's permissions: octal if it starts with 0.
  std::optional<std::int64_t> mode() const;
  std::optional<bool> flag() const;
  bool is_true() const { return flag().value_or(false); }
  std::optional<Duration> duration() const;
  /// One of the words, which have spaces between them, or nothing.
  std::string choice(std::string_view words) const;
  /// The whole value as JSON, for the server to validate.
  json::value json(Peek schema = {}) const;

  void refuse(std::string_view why) const;
  void warn(std::string_view consequence) const;
  /// `drop` warns that the value is left out, and `forbid` refuses it. Both do nothing if the value is blank.
  void drop(std::string_view consequence) const;
  void forbid(std::string_view why) const;
  /// Calls `drop` on each of the space-separated keys.
  void drop_each(std::string_view keys, std::string_view consequence) const;
  /// Accepts the space-separated keys in silence, because they have no bearing on what runs.
  void pass_over(std::string_view keys) const;
  /// Makes an unknown key in this mapping an error, since the key may have been meant to guard something.
  const Given& guarded() const;

  /// The value's YAML node, or for an absent value the nearest enclosing node.
  const YamlNode::Ptr& node() const { return node_; }
  std::string place() const { return node_->place(position_); }

 private:
  friend class Diagnostics;
  Given child(YamlNode::Ptr node, Position position, std::string path) const;
  bool expect(bool matches, std::string_view what) const;

  Diagnostics* diagnostics_;
  YamlNode::Ptr node_;
  Position position_;
  std::string path_;
  bool is_there_ = true;
};

/// A reader's errors, warnings and notes. Each line starts with a place in a file.
class Diagnostics {
 public:
  Diagnostics() = default;
  Diagnostics(const Diagnostics&) = delete;
  Diagnostics& operator=(const Diagnostics&) = delete;

  void refuse(std::string line);
  void warn(std::string_view place, std::string_view message);
  /// Tells of each key that nothing has asked for: as an error if it looks like a misspelling, else as a warning.
  void report_unread();
  /// Reports the unread keys of documents that are known to be valid, with what becomes of such keys.
  void report_unread(std::string_view consequence);

  Result<> result() const;
  const Strings& warnings() const { return warnings_; }
  /// What was decided for the user, and is no cause for doubt.
  Strings notes;

 private:
  friend class Given;
  struct Opened {
    Given mapping;
    std::set<std::string, std::less<>> asked;
    bool is_guarded = false;
  };
  Opened& open(const Given& mapping);
  template <class Tell>
  void for_each_unread(Tell tell);

  std::map<const YamlNode*, std::size_t> opened_at_;
  std::vector<Opened> opened_;
  Strings errors_;
  Strings warnings_;
  /// One value may be read more than once, and an anchor's in many places.
  std::set<std::string> said_;
};

}  // namespace drover
