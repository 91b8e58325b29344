cmake_minimum_required(VERSION 3.25)
project(drover VERSION 0.1.0 LANGUAGES CXX)

if(NOT CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  message(FATAL_ERROR "Drover needs clang: g++ 12 destroys temporaries inside co_await expressions wrongly. "
                      "Run ./dev build, or cmake --preset release.")
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(DROVER_BINARY_DIR "${CMAKE_BINARY_DIR}" CACHE PATH "Where the drover binary is left")
option(DROVER_TESTS "Build the tests" OFF)
option(DROVER_STATIC "Link every library in, so that the binary runs on any Linux" ON)

add_compile_options(-Wall -Wextra -Wshadow -Wconversion -Wno-sign-conversion -Wno-missing-field-initializers
                    -Wnon-virtual-dtor -Wimplicit-fallthrough -Werror -ffunction-sections -fdata-sections)
# libstdc++ 12's std::stable_sort calls a function that it deprecates itself, and clang 19 blames the caller.
add_compile_options(-Wno-deprecated-declarations)
# On Arm a plain char is unsigned. The nodes of one cluster must sort and read bytes alike.
if(NOT CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  add_compile_options(-fsigned-char)
endif()
add_link_options(-Wl,--gc-sections)

find_program(CCACHE ccache)
if(CCACHE)
  # With a base directory, checkouts in different folders share one cache.
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_BASEDIR=${CMAKE_SOURCE_DIR} CCACHE_NOHASHDIR=1 ${CCACHE})
endif()
find_program(MOLD mold)
if(MOLD)
  add_link_options(-fuse-ld=mold)
endif()
if(MOLD AND CMAKE_BUILD_TYPE STREQUAL "Release")
  add_link_options(-Wl,--icf=safe)
  # A start reads every relocation, and packing saves a megabyte of them. The C library must know the format.
  include(CheckCXXSymbolExists)
  check_cxx_symbol_exists(DT_RELR elf.h HAS_PACKED_RELOCATIONS)
  if(DROVER_STATIC AND HAS_PACKED_RELOCATIONS AND NOT CMAKE_CROSSCOMPILING)
    add_link_options(-Wl,-z,pack-relative-relocs)
  endif()
endif()

include(cmake/libraries.cmake)
include(cmake/layers.cmake)
add_subdirectory(src)
add_subdirectory(packaging)

if(DROVER_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(fuzz)
endif()
