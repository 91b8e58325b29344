#include "io/file_trees.hpp"

#include "support/expect.hpp"

namespace drover {

TEST(Disks, ReservedBlocksCountAsNeitherUsedNorFree) {
  const auto is_full_with = [](fsblkcnt_t used, fsblkcnt_t reserved, fsfilcnt_t free_inodes = 100) {
    struct statvfs disk{};
    disk.f_blocks = 1000;
    disk.f_bfree = disk.f_blocks - used;
    disk.f_bavail = disk.f_bfree - reserved;
    disk.f_files = 100;
    disk.f_favail = free_inodes;
    return is_nearly_full(disk);
  };
  EXPECT_FALSE(is_full_with(800, 0));
  EXPECT_TRUE(is_full_with(801, 0));
  EXPECT_FALSE(is_full_with(400, 500));
  EXPECT_TRUE(is_full_with(401, 500));
  EXPECT_TRUE(is_full_with(0, 0, 19));
}

}  // namespace drover
