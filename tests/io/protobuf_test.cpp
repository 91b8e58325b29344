#include "io/protobuf.hpp"

#include "support/expect.hpp"

namespace drover {
namespace {

TEST(Protobuf, ReadsRepeatedStringsAndNumbersAndSkipsTheRest) {
  // 1: "a", 2: 300, 3: a fixed 32 bits, 1: "bc"
  const std::string encoded =
      "\x0a\x01"
      "a"
      "\x10\xac\x02"
      "\x1d"
      "1234"
      "\x0a\x02"
      "bc";
  const ProtobufMessage message = must(ProtobufMessage::parse(encoded));
  EXPECT_THAT(message.all(1), ElementsAre("a", "bc"));
  EXPECT_EQ(message.bytes(1), "bc");
  EXPECT_EQ(message.number(2), 300U);
  EXPECT_EQ(message.bytes(2), "");
}

TEST(Protobuf, RefusesWhatIsCutShortOrHasNoType) {
  for (const char* encoded : {"\x0a\x05xy", "\x10\x80", "\x0f"}) EXPECT_FALSE(ProtobufMessage::parse(encoded));
}

TEST(Protobuf, AGrpcMessageIsThereOnlyOnceItIsWhole) {
  const std::string message = protobuf_with_string(1, std::string(200, 'x'));
  const std::string data = grpc_framed(message);
  EXPECT_EQ(message.substr(0, 3), "\x0a\xc8\x01");
  EXPECT_EQ(first_grpc_message(data.substr(0, data.size() - 1)), std::nullopt);
  EXPECT_EQ(first_grpc_message(data + "more"), message);
}

}  // namespace

}  // namespace drover
