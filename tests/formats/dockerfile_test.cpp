#include "formats/docker_build/dockerfile.hpp"

#include "support/expect.hpp"

namespace drover {

TEST(Dockerfile, NamesItsImagesAndNotItsStages) {
  Strings seen;
  const auto choose = [&seen](const std::string& image) { return seen.emplace_back(image) == "own" ? "own:1" : image; };
  const std::string text =
      "ARG BASE=other\r\nARG TAG=\"3\"\r\nfrom --platform=linux/amd64 ${BASE} AS first\r\nFROM alpine:$TAG\n"
      "COPY --from=first /a /a\nCOPY --from=0 /a /b\nCOPY --from=tools /t /t\n# FROM comment\n";

  const std::string replaced = replace_base_images(text, {{"BASE", "own"}}, choose);

  EXPECT_THAT(seen, ElementsAre("own", "alpine:3", "tools"));
  EXPECT_EQ(replaced, std::string(text).replace(text.find("${BASE}"), 7, "own:1"));
}

TEST(Dockerfile, NamesTheImagesOfMountsAndLeavesHereDocumentsAlone) {
  const auto choose = [](const std::string& image) { return image == "app" ? "app:1" : image; };
  const auto with = [](const char* image) {
    return fmt::format(
        "FROM \\\n  {0} \\\n  AS one\n"
        "RUN --mount=from=apple,dst=/a --mount=from={0},dst=/b \\\n  --mount=type=bind,from={0} python <<-'EOF' \\\n  "
        "-u\n"
        "from app import main\n\tEOF\n"
        "RUN echo \"<<NEVER\" \\\n  from app\nCOPY --from={0} /a /a\n",
        image);
  };

  EXPECT_EQ(replace_base_images(with("app"), {}, choose), with("app:1"));
}

}  // namespace drover
