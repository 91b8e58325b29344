#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.hpp"

namespace drover {

/// One protobuf message, read without its schema. It refers to the bytes that it was parsed from.
class ProtobufMessage {
 public:
  static Result<ProtobufMessage> parse(std::string_view encoded);

  /// A string, bytes or a nested message. Empty if it is missing.
  std::string_view bytes(std::uint32_t field) const;
  /// The items of a repeated field of those types, or the entries of a map.
  std::vector<std::string_view> all(std::uint32_t field) const;
  /// An integer, a bool or an enum. 0 if it is missing.
  std::uint64_t number(std::uint32_t field) const;

 private:
  std::map<std::uint32_t, std::vector<std::string_view>> bytes_;
  std::map<std::uint32_t, std::uint64_t> numbers_;
};

/// A message whose only field is this string.
std::string protobuf_with_string(std::uint32_t field, const std::string& value);

/// A message as gRPC sends it uncompressed: after a zero byte and its length.
std::string grpc_framed(std::string_view message);
/// The first message in the data of a gRPC stream, if all of it is there.
std::optional<std::string_view> first_grpc_message(std::string_view data);

}  // namespace drover
