# Finds the libraries. With DROVER_STATIC each is an archive, the C library too.
find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)

if(DROVER_STATIC)
  add_link_options(-static-pie)
  set(CMAKE_FIND_LIBRARY_SUFFIXES .a)
endif()

set(Boost_USE_STATIC_LIBS ON)
find_package(Boost 1.81 CONFIG REQUIRED COMPONENTS json url)
find_package(absl REQUIRED)
find_package(CLI11 REQUIRED)
find_package(tl-expected REQUIRED)
# Only its tar code is linked in. The shared library would bring ICU and libxml2 into every start of the binary.
find_library(ARCHIVE_LIBRARY NAMES libarchive.a archive REQUIRED)

# Makes the target Library::NAME from a module of pkg-config.
function(drover_library name module)
  pkg_check_modules(${name} REQUIRED ${module})
  add_library(Library::${name} INTERFACE IMPORTED)
  target_include_directories(Library::${name} INTERFACE ${${name}_INCLUDE_DIRS})
  target_compile_options(Library::${name} INTERFACE ${${name}_CFLAGS_OTHER})
  if(DROVER_STATIC)
    target_link_libraries(Library::${name} INTERFACE ${${name}_STATIC_LDFLAGS})
  else()
    target_link_libraries(Library::${name} INTERFACE ${${name}_LDFLAGS})
  endif()
endfunction()

# libarchive's code that writes to disk refers to it.
drover_library(acl libacl)
drover_library(openssl openssl>=3)
drover_library(re2 re2)
drover_library(sodium libsodium)
drover_library(sqlite sqlite3)
drover_library(yaml yaml-0.1)
drover_library(zlib zlib)
drover_library(zstd libzstd)

# Abseil's CMake files name only its shared libraries. Its archives lie beside them.
if(DROVER_STATIC)
  get_directory_property(abseil IMPORTED_TARGETS)
  list(FILTER abseil INCLUDE REGEX "^absl::")
  foreach(target IN LISTS abseil)
    get_target_property(type ${target} TYPE)
    if(type STREQUAL "SHARED_LIBRARY")
      get_target_property(configuration ${target} IMPORTED_CONFIGURATIONS)
      get_target_property(shared ${target} IMPORTED_LOCATION_${configuration})
      string(REGEX REPLACE "\\.so[.0-9]*$" ".a" archive ${shared})
      set_target_properties(${target} PROPERTIES IMPORTED_LOCATION_${configuration} ${archive})
    endif()
  endforeach()
endif()

# Debian has no archive of fmt or spdlog, so only their headers are used. base/fmt_library.cpp and base/log.cpp compile
# their code, once each.
find_package(fmt REQUIRED)
add_library(Library::fmt INTERFACE IMPORTED)
foreach(property INTERFACE_INCLUDE_DIRECTORIES INTERFACE_COMPILE_DEFINITIONS)
  get_target_property(value fmt::fmt ${property})
  if(value)
    set_target_properties(Library::fmt PROPERTIES ${property} "${value}")
  endif()
endforeach()
find_path(SPDLOG_HEADERS spdlog/logger.h REQUIRED)
add_library(Library::spdlog INTERFACE IMPORTED)
target_include_directories(Library::spdlog INTERFACE ${SPDLOG_HEADERS})
target_compile_definitions(Library::spdlog INTERFACE SPDLOG_FMT_EXTERNAL)

# It is headers only, and has no files for CMake or pkg-config.
find_path(PROTOZERO_HEADERS protozero/pbf_reader.hpp REQUIRED)
add_library(Library::protozero INTERFACE IMPORTED)
target_include_directories(Library::protozero INTERFACE ${PROTOZERO_HEADERS})
