#pragma once

#include "base/yaml.hpp"

namespace drover::compose {

/// A file's document with each field that has several forms in one of them, so that files can be merged and read.
YamlNode::Ptr normalized(const YamlNode::Ptr& document);

/// `later` over `earlier`, by the specification's rules. `key` is the one that they stand under. Either may be null.
YamlNode::Ptr merged(const YamlNode::Ptr& earlier, const YamlNode::Ptr& later, std::string_view key = {});

/// The value under `key`, or null unless `mapping` is a mapping with that key.
YamlNode::Ptr member_of(const YamlNode::Ptr& mapping, std::string_view key);
/// A copy of `mapping` with `value` under `key`. A null `value` removes the key.
YamlNode::Ptr with_member(const YamlNode::Ptr& mapping, std::string_view key, const YamlNode::Ptr& value);

}  // namespace drover::compose
