#include "io/protobuf.hpp"

#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>

#include "base/encoding.hpp"

namespace drover {

Result<ProtobufMessage> ProtobufMessage::parse(std::string_view encoded) {
  ProtobufMessage message;
  try {
    for (protozero::pbf_reader reader(encoded.data(), encoded.size()); reader.next();) {
      if (reader.wire_type() == protozero::pbf_wire_type::length_delimited) {
        const std::uint32_t field = reader.tag();
        const protozero::data_view view = reader.get_view();
        message.bytes_[field].emplace_back(view.data(), view.size());
      } else if (reader.wire_type() == protozero::pbf_wire_type::varint) {
        const std::uint32_t field = reader.tag();
        message.numbers_[field] = reader.get_uint64();
      } else {
        reader.skip();
      }
    }
  } catch (const protozero::exception&) {
    return fail(Code::bad_request, "the body is not valid protobuf");
  }
  return message;
}

std::string_view ProtobufMessage::bytes(std::uint32_t field) const {
  const auto found = bytes_.find(field);
  return found == bytes_.end() ? std::string_view() : found->second.back();
}

std::vector<std::string_view> ProtobufMessage::all(std::uint32_t field) const {
  const auto found = bytes_.find(field);
  return found == bytes_.end() ? std::vector<std::string_view>() : found->second;
}

std::uint64_t ProtobufMessage::number(std::uint32_t field) const {
  const auto found = numbers_.find(field);
  return found == numbers_.end() ? 0 : found->second;
}

std::string protobuf_with_string(std::uint32_t field, const std::string& value) {
  std::string encoded;
  if (!value.empty()) protozero::pbf_writer(encoded).add_string(field, value);
  return encoded;
}

std::string grpc_framed(std::string_view message) {
  std::string framed(1, '\0');
  append_big_endian(framed, static_cast<std::uint32_t>(message.size()));
  return framed.append(message);
}

std::optional<std::string_view> first_grpc_message(std::string_view data) {
  constexpr std::size_t prefix_size = 5;
  if (data.size() < prefix_size) return std::nullopt;
  const std::size_t size = read_big_endian(data.substr(1));
  if (data.size() - prefix_size < size) return std::nullopt;
  return data.substr(prefix_size, size);
}

}  // namespace drover
