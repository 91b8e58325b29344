find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS */*.cpp)
add_executable(unit_tests EXCLUDE_FROM_ALL ${sources})
target_include_directories(unit_tests PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(unit_tests PRIVATE drover_api drover_agent drover_formats GTest::gmock_main rapidcheck)
# Enough for the simulator to cover many seeds, and much quicker to build than -O2.
target_compile_options(unit_tests PRIVATE $<$<CONFIG:Release>:-O1>)

include(GoogleTest)
gtest_discover_tests(unit_tests DISCOVERY_TIMEOUT 60)
