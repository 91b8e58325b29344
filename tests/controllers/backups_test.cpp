#include "controllers/backups/backups.hpp"

#include "support/expect.hpp"

namespace drover {

TEST(BackupSchedule, AGoodBackupLastsUntilTheNextRoundOrRequest) {
  const Time round(1000h);
  const BackupRecord record{.taken = round + 1min, .tried = round + 1min};
  EXPECT_FALSE(is_backup_due(record, round, round, round + 100h));
  EXPECT_TRUE(is_backup_due(record, round + 24h, {}, round + 24h));
  EXPECT_TRUE(is_backup_due(record, round, round + 2min, round + 2min));
}

TEST(BackupSchedule, AFailedOneIsTriedAgainAtLeastHourly) {
  const Time round(1000h);
  EXPECT_FALSE(is_backup_due({.tried = round, .failures = 1}, round, {}, round + 9s));
  EXPECT_TRUE(is_backup_due({.tried = round, .failures = 1}, round, {}, round + 10s));
  EXPECT_FALSE(is_backup_due({.tried = round, .failures = 500}, round, {}, round + 59min));
  EXPECT_TRUE(is_backup_due({.tried = round, .failures = 500}, round, {}, round + 1h));
}

TEST(BackupLineage, HasItsAncestorsBackupsOnlyUpToTheRestore) {
  const Time restored(1000h);
  const Identity identity{.id = "first", .own_lineage = "second", .ancestors = {{"first", restored}}};
  EXPECT_TRUE(identity.has_in_past("first", restored));
  EXPECT_FALSE(identity.has_in_past("first", restored + 1s));
  EXPECT_TRUE(identity.has_in_past("second", restored + 1s));
  EXPECT_FALSE(identity.has_in_past("sibling", restored));
}

}  // namespace drover
