#include "store/sqlite_store.hpp"

#include <unistd.h>

#include <filesystem>

#include "io/event_loop.hpp"
#include "io/files.hpp"
#include "support/expect.hpp"

namespace drover {

class SqliteStoreTest : public testing::Test {
 protected:
  void SetUp() override { must(make_private_folder(folder)); }
  void TearDown() override { std::filesystem::remove_all(folder); }

  std::string folder = fmt::format("{}drover-store-{}", testing::TempDir(), ::getpid());
  std::string path = folder + "/drover.db";
  EventLoop loop;
};

TEST_F(SqliteStoreTest, RefusesAFileThatIsNotADatabaseAndLeavesIt) {
  const std::string text(4096, 'x');
  must(write_private_file(path, text));

  EXPECT_THAT(error_of(open_sqlite_store(path)), HasSubstr("not a database"));
  EXPECT_EQ(must(read_file(path, text.size())), text);
}

}  // namespace drover
