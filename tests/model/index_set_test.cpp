#include "model/index_set.hpp"

#include <set>

#include "base/random.hpp"
#include "support/expect.hpp"

namespace drover {

TEST(IndexSets, AreWrittenInTheShortFormThatIsReadBack) {
  EXPECT_EQ(must(IndexSet::parse("7,3, 4,5-6,3")).text(), "3-7");
  EXPECT_EQ(must(IndexSet::parse("0-95:10,200")).text(), "0-90:10,200");
  EXPECT_EQ(must(IndexSet::parse("1-5:2")).text(), "1,3,5");
  EXPECT_EQ(must(JobArray::parse("0-99%8")).text(), "0-99%8");
  EXPECT_EQ(must(IndexSet::parse("1-10000")).size(), most_array_indexes);
  EXPECT_THAT(error_of(IndexSet::parse("0-10000")), HasSubstr("more indexes than the limit"));
  EXPECT_THAT(error_of(IndexSet::parse("5:2")), HasSubstr("is not an index or a range"));
}

TEST(IndexSets, AgreeWithAPlainSet) {
  Random random(1);
  for (int round = 0; round < 200; ++round) {
    IndexSet added;
    IndexSet taken;
    std::set<std::int64_t> expected;
    for (int i = 0; i < round; ++i) {
      const auto index = static_cast<std::int64_t>(random.below(100));
      added.insert(index);
      expected.insert(index);
    }
    for (int i = 0; i < 40; ++i) {
      const auto index = static_cast<std::int64_t>(random.below(100));
      taken.insert(index);
      expected.erase(index);
    }
    const IndexSet rest = added.without(taken);
    EXPECT_THAT(rest.members(), testing::ElementsAreArray(expected));
    EXPECT_EQ(must(IndexSet::parse(rest.text())), rest);
  }
}

}  // namespace drover
