#include "model/version_range.hpp"

#include "support/expect.hpp"

namespace drover {

TEST(VersionRange, HoldsWhatNpmWould) {
  struct Case {
    const char* range;
    const char* inside;
    const char* outside;
  };
  for (const auto& [text, inside, outside] :
       {Case{"1.x", "1 1.0.0 1.99.3 v1.2", "0.9 2.0.0 1.5.0-rc1 latest"}, Case{"1.2", "1.2.0 1.2.10", "1.1.9 1.3 1.20"},
        Case{"~1.2.3", "1.2.3 1.2.99", "1.2.2 1.3.0"}, Case{"^1.2.3", "1.2.3 1.10.0", "1.2.2 2.0.0"},
        Case{"^0.2.3", "0.2.3 0.2.9", "0.3.0 1.0.0"}, Case{">= 1.2, <3", "1.2.0 2.99", "1.1 3.0.0"},
        Case{">1.2 <=2.1", "1.3.0 2.1.7", "1.2.9 2.2.0"}, Case{"*", "0.0.1 2027.1+build", "2.0-beta"}}) {
    const VersionRange range = must(VersionRange::parse(text));
    for (const std::string_view version : split(inside, ' '))
      EXPECT_TRUE(range.contains(version)) << text << " " << version;
    for (const std::string_view version : split(outside, ' '))
      EXPECT_FALSE(range.contains(version)) << text << " " << version;
  }
}

TEST(VersionRange, RefusesWhatIsNoRange) {
  for (const char* text : {"", "latest", "1.x.3", ">=", "=>1", ">2 <1", "1 || 2"})
    EXPECT_FALSE(VersionRange::parse(text)) << text;
}

}  // namespace drover
