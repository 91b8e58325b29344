#include "io/unpack.hpp"

#include <fcntl.h>

#include "io/archive.hpp"
#include "support/expect.hpp"

namespace drover {
namespace {

/// Unpacks into `destination` of a new folder, and gives the error and what that folder then holds.
std::pair<std::string, Strings> outcome_of_unpacking(const std::string& tar) {
  const TemporaryFolder folder = must(TemporaryFolder::make());
  const std::string path = folder.path() + "/archive";
  must(write_private_file(path, tar));
  const FileDescriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  must(remove_file(path));
  const Result<Strings> unpacked = unpack_tar(file, folder.path() + "/destination");
  return {error_of(unpacked), must(names_in_folder(folder.path()))};
}

}  // namespace

TEST(Tar, KeepsALongNameThatIsNotAsciiAndALargeOwner) {
  const std::string name = std::string(300, 'x') + "/caf\xc3\xa9";
  const TarEntry entry = must(first_entry_of(must(make_tar({{name, 02750, "text", 4'000'000'000, 3'000'000}})), 100));

  EXPECT_EQ(entry.name, name);
  EXPECT_EQ(entry.contents, "text");
  EXPECT_EQ(entry.header.mode, 02750);
  EXPECT_EQ(entry.header.user, 4'000'000'000);
  EXPECT_EQ(entry.header.group, 3'000'000);
}

TEST(Unpack, WritesNothingIfANameLeadsOutsideOrTheArchiveIsCutShort) {
  const ArchivedFile top{"top/", 0755};
  const std::string contents(2000, 'x');
  const ArchivedFile good{"top/good", 0644, contents};
  EXPECT_THAT(outcome_of_unpacking(must(make_tar({top, good}))), Pair("(no error)", ElementsAre("destination")));

  for (const char* name : {"top/../beside", "beside", "../beside", "top/link/beside"}) {
    const std::string tar = must(make_tar({top, good, {.path = "top/link", .link = ".."}, {name, 0644, "text"}}));
    EXPECT_THAT(outcome_of_unpacking(tar), Pair(HasSubstr("leads outside"), IsEmpty())) << name;
  }
  EXPECT_THAT(outcome_of_unpacking(must(make_tar({top, good})).substr(0, 1500)),
              Pair(HasSubstr("cannot read the archive"), IsEmpty()));
}

}  // namespace drover
