#include "base/csv.hpp"

#include "support/expect.hpp"

namespace drover {

TEST(Csv, QuotesOnlyWhatASpreadsheetWouldSplit) {
  EXPECT_EQ(csv_record({"ann", "", "a,b", "a;b", R"(say "hi")", "1.5"}), R"(ann,,"a,b","a;b","say ""hi""",1.5)");
}

TEST(Csv, KeepsFormulasAndControlCharactersAsText) {
  EXPECT_EQ(csv_record({"=1+1", "+1", "-1", "@A1", " =1", "a-b"}), "'=1+1,'+1,'-1,'@A1,' =1,a-b");
  EXPECT_EQ(csv_record({"a\r\n=1", "\t=1"}).find_first_of("\r\n\t"), std::string::npos);
}

}  // namespace drover
