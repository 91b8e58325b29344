find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)

file(GLOB rigs CONFIGURE_DEPENDS sim/*.cpp support/*.cpp)
list(FILTER rigs EXCLUDE REGEX "_test\\.cpp$")
add_library(test_rigs STATIC EXCLUDE_FROM_ALL ${rigs})
target_include_directories(test_rigs PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(test_rigs PUBLIC drover_server drover_agent drover_formats GTest::gmock)

add_executable(simulate EXCLUDE_FROM_ALL sim/main/simulate.cpp)
target_link_libraries(simulate PRIVATE test_rigs ${JEMALLOC_LIBRARY})

file(GLOB sources CONFIGURE_DEPENDS */*_test.cpp)
add_executable(unit_tests EXCLUDE_FROM_ALL ${sources})
target_link_libraries(unit_tests PRIVATE test_rigs GTest::gmock_main rapidcheck)
# Much quicker to build than -O2.
target_compile_options(unit_tests PRIVATE $<$<CONFIG:Release>:-O1>)

include(GoogleTest)
gtest_discover_tests(unit_tests DISCOVERY_TIMEOUT 60)
