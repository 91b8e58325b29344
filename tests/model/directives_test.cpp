#include "model/directives.hpp"

#include "support/expect.hpp"

namespace drover {

TEST(DirectiveLines, EachSettingAmendsTheTerms) {
  const Directives said = must(
      Directives::parse({"PRIORITY=1", "MIN_NUMBER=2", "ON_SEIZE=forget", "TIMESLICE=2h", "STOP_HOOK=ops.example/stop",
                         "WAIT_TIME=1m", "STOP_TIMEOUT=30", "TASK_TYPE=start", "replica=3"}));
  const SchedulingTerms terms = said.amendments.applied_to({});

  EXPECT_EQ(terms.priority, 1);
  EXPECT_EQ(terms.floor, 2);
  EXPECT_EQ(terms.on_seize, OnSeize::forget);
  EXPECT_EQ(terms.time_slice, 2h);
  EXPECT_EQ(terms.stop.hook, "ops.example/stop");
  EXPECT_EQ(terms.stop.wait, 1min);
  EXPECT_EQ(terms.stop.timeout, 30s);
  EXPECT_EQ(said.task_type, TaskType::start);
  EXPECT_EQ(said.replicas, 3);
  EXPECT_THAT(said.variables, IsEmpty());
}

TEST(DirectiveLines, RulesAreTakenOutAndOtherVariablesAreLeftAlone) {
  const Directives said = must(Directives::parse({"constraint:GPU==true", "URL=http://a:1", "affinity:app!=offline",
                                                  "PRIORITY=1", "applots:2", "priority=x", "BARE"}));

  EXPECT_THAT(said.amendments.constraints, ElementsAre(must(Rule::parse("GPU==true"))));
  EXPECT_THAT(said.amendments.affinity, ElementsAre(must(Rule::parse("app!=offline"))));
  EXPECT_EQ(said.amendments.slots, 2);
  EXPECT_THAT(said.without_rules, ElementsAre("URL=http://a:1", "PRIORITY=1", "priority=x", "BARE"));
  EXPECT_THAT(said.variables, ElementsAre("URL=http://a:1", "priority=x", "BARE"));
}

TEST(DirectiveLines, WhatIsNotSaidStaysAndARuleReplacesThoseOnItsKey) {
  SchedulingTerms terms{.floor = 2, .stop = {"ops.example", 5s}};
  terms.placement.constraints = {must(Rule::parse("zone==a")), must(Rule::parse("GPU==true"))};

  terms = must(Directives::parse({"constraint:zone==b", "STOP_HOOK="})).amendments.applied_to(terms);

  EXPECT_THAT(terms.placement.constraints, ElementsAre(must(Rule::parse("GPU==true")), must(Rule::parse("zone==b"))));
  EXPECT_EQ(terms.floor, 2);
  EXPECT_EQ(terms.stop.wait, 5s);
  EXPECT_EQ(terms.stop.hook, "");
}

TEST(DirectiveLines, AnErrorNamesTheLine) {
  for (const char* line :
       {"PRIORITY=1001", "PRIORITY=high", "MIN_NUMBER=-1", "ON_SEIZE=never", "TIMESLICE=0", "TIMESLICE=soon",
        "WAIT_TIME=-5", "TASK_TYPE=pause", "STOP_HOOK=ftp://x", "replica=0", "applots=0", "constraint:GPU"})
    EXPECT_THAT(error_of(Directives::parse({"A=b", line})), HasSubstr(line));
}

}  // namespace drover
