#include "model/hook_url.hpp"

#include "support/expect.hpp"

namespace drover {

TEST(HookUrls, WithoutASchemeItIsHttp) {
  const auto parts = [](std::string_view text) {
    const HookUrl url = must(HookUrl::parse(text));
    return fmt::format("{} {} {} {}", url.uses_tls ? "tls" : "plain", url.host, url.port, url.target);
  };
  EXPECT_EQ(parts("ops.example"), "plain ops.example 80 /");
  EXPECT_EQ(parts("ops.example:8080/stop"), "plain ops.example 8080 /stop");
  EXPECT_EQ(parts("ops.example?next=https://x"), "plain ops.example 80 /?next=https://x");
  EXPECT_EQ(parts("http://ops.example/stop"), "plain ops.example 80 /stop");
  EXPECT_EQ(parts("HTTPS://ops.example/a?b=c"), "tls ops.example 443 /a?b=c");
  EXPECT_EQ(parts("http://[::1]:81/"), "plain ::1 81 /");
  EXPECT_EQ(parts("[::1]"), "plain ::1 80 /");
}

TEST(HookUrls, AnErrorSaysWhatIsWrong) {
  for (const auto& [text, why] :
       {std::pair("ftp://ops.example", "http or https"), std::pair("", "write HOST/PATH"),
        std::pair("http:///stop", "write HOST/PATH"), std::pair("::1/stop", "write HOST/PATH"),
        std::pair("ops.example:0", "the port"), std::pair("ops.example:65536", "the port"),
        std::pair("ops.example:web", "the port"), std::pair("me:pw@ops.example", "a login"),
        std::pair("ops.example/a b", "%20"), std::pair("ops.example/\r\nX:y", "%20"),
        std::pair("http://169.254.7.7/", "link-local"), std::pair("[fe80::1]:80", "link-local")})
    EXPECT_THAT(error_of(HookUrl::parse(text)), HasSubstr(why)) << text;
}

TEST(HookUrls, TheLoopbackIsKnownInEveryNotation) {
  for (const char* address :
       {"127.0.0.1", "127.9.9.9", "127.1", "0x7f000001", "2130706433", "0.0.0.0", "0", "::", "0:0::1", "::ffff:7f00:1"})
    EXPECT_TRUE(is_loopback(address)) << address;
  for (const char* address : {"10.0.0.1", "128.0.0.1", "::2", "::ffff:10.0.0.1", "127.example.org", ""})
    EXPECT_FALSE(is_loopback(address)) << address;
  EXPECT_EQ(usual_spelling("::FFFF:a00:1"), "10.0.0.1");
  EXPECT_EQ(usual_spelling("FD00:0::01%eth0"), "fd00::1");
}

TEST(HookUrls, LinkLocalAddressesAreKnownInEveryNotation) {
  for (const char* address :
       {"169.254.0.0", "169.254.255.255", "0xa9fe0707", "2851997447", "0251.0376.7.7", "169.254.1799", "fe80::1",
        "FEBF::1", "fe80::1%eth0", "::ffff:169.254.7.7", "::ffff:a9fe:707"})
    EXPECT_TRUE(is_link_local(address)) << address;
  for (const char* address :
       {"169.253.255.255", "169.255.0.0", "127.0.0.1", "::1", "fec0::1", "::ffff:10.0.0.1", "169.254.example", ""})
    EXPECT_FALSE(is_link_local(address)) << address;
}

}  // namespace drover
