#include "web/fetch.hpp"

#include "support/expect.hpp"

namespace drover {
namespace {

Result<std::string> page_after(std::string_view target, std::string_view link) {
  return WebReply{200, {{"link", fmt::format(R"(<{}>; rel="next")", link)}}}.next_page(target);
}

}  // namespace

TEST(NextPage, IsResolvedAgainstThePageThatNamesIt) {
  const std::string_view page = "/v2/team/app/tags/list?n=2";
  EXPECT_EQ(must(page_after(page, "?n=2&last=b")), "/v2/team/app/tags/list?n=2&last=b");
  EXPECT_EQ(must(page_after(page, "more")), "/v2/team/app/tags/more");
  EXPECT_EQ(must(page_after(page, "../../other/tags/list?n=5#top")), "/v2/team/other/tags/list?n=5");
  EXPECT_EQ(must(page_after(page, "/v2/_catalog")), "/v2/_catalog");
}

TEST(NextPage, LeavesOutTheHostSoThatALoginStaysWhereItIs) {
  EXPECT_EQ(must(page_after("/v2/_catalog", "https://[::1]:5000/v2/_catalog?last=b")), "/v2/_catalog?last=b");
  EXPECT_EQ(must(page_after("/v2/_catalog", "//other.example/v2/_catalog?last=b")), "/v2/_catalog?last=b");
}

TEST(NextPage, KeepsEveryByteThatTheServerMayHaveSigned) {
  EXPECT_EQ(must(page_after("/list", "/a%2Fb/%7e?key=x%3D+y|z&ids[]=1")), "/a%2Fb/%7e?key=x%3D+y|z&ids[]=1");
}

TEST(NextPage, IsAnErrorAndNotTheEndIfTheLinkIsNoUrl) {
  EXPECT_THAT(error_of(page_after("/list", "http://[broken/list")), HasSubstr("is not a URL"));
}

}  // namespace drover
