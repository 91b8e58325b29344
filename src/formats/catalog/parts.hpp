#pragma once

#include "formats/catalog/placeholders.hpp"
#include "formats/catalog/rendering.hpp"
#include "formats/catalog/stash.hpp"
#include "formats/conversion.hpp"

namespace drover::catalog {

/// One entry in a Stack.
struct Part {
  /// What its dependents call it. Empty for the entry that was asked for.
  std::string key;
  /// That of its Workload and its Service.
  std::string name;
  Entry entry;
  /// By their keys. An optional one that was not chosen is not here.
  NameMap<Part*> needs;
  /// Those that it has made.
  Strings workloads;
};

/// The entry and all that it depends on, each after what it needs. An error names a cycle or what is missing.
Result<> gather_parts(std::deque<Part>& parts, const std::string& id, const Wishes& wishes, const Supplies& supplies,
                      Strings& optional);

/// Works out each option and placeholder when it is first needed. What it gives holds the Stash's tokens.
class Values {
 public:
  Values(const std::deque<Part>& parts, const Wishes& wishes, const Supplies& supplies, Rendering& result);

  std::optional<Filling> of_option(const Part& part, const EntryOption& option);
  /// One that the entry has under `provides`, or `name`, `host` or `port`.
  std::optional<std::string> provided(const Part& part, const std::string& key);
  /// Its `host` and `port`, and what it has under `provides`, or else its passwords.
  NameMap<std::string> all_provided_by(const Part& part);
  /// Null if it is left out.
  YamlNode::Ptr filled(const Part& part, const YamlNode::Ptr& node, Findings& findings);
  /// Each as `80` or `53/udp`: the entry's own, or its image's.
  Strings ports_of(const Part& part);
  /// Empty if the entry leaves nothing to it.
  json::object image_config_of(const Part& part);
  std::string image_of(const Part& part);

  /// Once all is worked out: gives the result its questions, and the faults in the answers.
  std::vector<Cause> finish();

  Stash stash;
  NameMap<std::string> passwords;

 private:
  Filler filler_for(const Part& part);
  Result<std::optional<Filling>> look_up(const Part& part, const std::string& reference);
  Result<std::optional<Filling>> look_up_in(const Part& other, const std::string& key);
  bool holds(const Part& part, const OptionCondition& condition);
  std::optional<std::string> text_for(const Part& part, const std::string& text, const std::string& field);
  YamlNode::Ptr member(const Part& part, std::initializer_list<std::string_view> keys);
  std::optional<std::string> set_by_dependents(const Part& part, const EntryOption& option, const std::string& field);
  std::optional<std::string> answer_to(const EntryOption& option, const std::string& field,
                                       const std::optional<std::string>& usual);
  /// What is set once is kept with the passwords, and so lasts as long as the data does.
  void hold_to_first(const EntryOption& option, const std::string& field, const std::optional<std::string>& value);
  std::optional<std::string> work_out(const Part& part, const EntryOption& option, const std::string& field);
  void vet(const EntryOption& option, const std::string& field, const std::optional<std::string>& value);
  /// `flag_advice` goes into the error, but not into the question, whose reader is filling in a prompt or a form.
  void fault(const std::string& field, std::string_view message, std::string_view flag_advice = {});
  /// False, with a fault, if it is under way already.
  bool enter(const std::string& field);

  const std::deque<Part>& parts_;
  const Wishes& wishes_;
  const Supplies& supplies_;
  Rendering& result_;
  /// Has the options of the whole Stack.
  Part stack_;
  NameMap<std::optional<Filling>> known_;
  NameMap<YamlNode::Ptr> members_;
  NameMap<Question> questions_;
  Strings under_way_;
  std::vector<Cause> faults_;
  std::size_t bytes_filled_ = 0;
};

/// Adds the Workload, Service and Volumes of an entry that has an image. `whole` is the entry, filled.
void write_short_form(Conversion& conversion, const Given& whole, const Part& part, const std::deque<Part>& all,
                      Values& values);

}  // namespace drover::catalog
