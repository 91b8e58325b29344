#include "io/tar_rewriter.hpp"

#include "support/expect.hpp"

namespace drover {
namespace {

Result<std::string> rewritten_tar(std::string tar, TarRewriter::Limits limits = {10, 100}) {
  TarRewriter rewriter([&]() -> Result<std::string> { return std::exchange(tar, {}); }, {7, 8}, limits);
  std::string copy;
  while (true) {
    TRY_LET(piece, rewriter.next());
    if (piece.empty()) return copy;
    copy += piece;
  }
}

std::string refusal_to_rewrite(const std::vector<ArchivedFile>& files) {
  return error_of(rewritten_tar(must(make_tar(files))));
}

}  // namespace

TEST(TarRewriter, GivesFilesToTheOwnerWithoutSetuid) {
  const TarEntry entry = must(first_entry_of(must(rewritten_tar(must(make_tar({{"run", 04750, "text", 1, 2}})))), 100));

  EXPECT_EQ(entry.contents, "text");
  EXPECT_EQ(entry.header.mode, 0750);
  EXPECT_EQ(entry.header.user, 7);
  EXPECT_EQ(entry.header.group, 8);
}

TEST(TarRewriter, RefusesWhatWouldBeWrittenOutsideOrThroughALink) {
  const ArchivedFile link{.path = "link", .mode = 0777, .link = "/etc"};
  for (const char* name : {"/etc/passwd", "../up", "..", "link/passwd", "folder/../../up"})
    EXPECT_THAT(refusal_to_rewrite({link, {"folder/", 0755}, {name, 0644}}), HasSubstr("is not inside")) << name;
  EXPECT_THAT(refusal_to_rewrite({link, {"link/", 0755}}), HasSubstr("twice"));
}

TEST(TarRewriter, StopsAtItsLimitsAndAtAnArchiveThatIsCutShort) {
  const std::string tar = must(make_tar({{"a", 0644, "12345"}, {"b", 0644, "12345"}}));

  EXPECT_TRUE(rewritten_tar(tar, {2, 10}));
  EXPECT_THAT(error_of(rewritten_tar(tar, {1, 10})), HasSubstr("more than is allowed"));
  EXPECT_THAT(error_of(rewritten_tar(tar, {2, 9})), HasSubstr("more than is allowed"));
  EXPECT_THAT(error_of(rewritten_tar(tar.substr(0, 514))), HasSubstr("damaged"));
}

}  // namespace drover
