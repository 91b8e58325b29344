#include "model/docker_body.hpp"
#include "support/expect.hpp"

namespace drover {
namespace {

DockerBody docker_field(std::string_view text) { return DockerBody(yaml(text).as_object()); }

}  // namespace

TEST(DockerOptions, ANegativeOrHugeStopTimeoutIsAYear) {
  EXPECT_EQ(docker_field("{}").options().stop_timeout, std::nullopt);
  EXPECT_EQ(docker_field("{StopTimeout: 0}").options().stop_timeout, Duration(0s));
  EXPECT_EQ(docker_field("{StopTimeout: -1}").options().stop_timeout, Duration(365 * 24h));
  EXPECT_EQ(docker_field("{StopTimeout: 9000000000000000000}").options().stop_timeout, Duration(365 * 24h));
}

TEST(DockerOptions, BindsMountsAndTmpfsAreOneList) {
  using enum DockerMount::Type;
  const DockerBody body = docker_field(R"({HostConfig: {Binds: ['/srv:/a:z,ro', 'data:/b', /c],
      Mounts: [{Type: bind, Source: /mnt, Target: /d}], Tmpfs: {/e: ''}}})");
  std::vector<std::tuple<DockerMount::Type, std::string, std::string, bool>> seen;
  for (const DockerMount& mount : body.options().mounts)
    seen.emplace_back(mount.type, mount.source, mount.target, mount.read_only);

  EXPECT_THAT(seen, ElementsAre(std::tuple(bind, "/srv", "/a", true), std::tuple(volume, "data", "/b", false),
                                std::tuple(volume, "", "/c", false), std::tuple(bind, "/mnt", "/d", false),
                                std::tuple(tmpfs, "", "/e", false)));
}

TEST(DockerOptions, AnEditIsParsedAgainAndLeavesCopiesAlone) {
  const DockerBody original = docker_field("{User: '5', Unheard: of}");
  DockerBody edited = original;
  edited.edit([](json::object& fields) { fields["User"] = "6"; });

  EXPECT_EQ(original.options().user, "5");
  EXPECT_EQ(edited.options().user, "6");
  EXPECT_EQ(edited.fields(), yaml("{User: '6', Unheard: of}").as_object());
}

}  // namespace drover
