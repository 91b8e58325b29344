drover_layer(base PUBLIC Boost::json fmt::fmt tl::expected Threads::Threads
                  PRIVATE spdlog::spdlog PkgConfig::yaml PkgConfig::sodium absl::time)
target_compile_definitions(drover_base PRIVATE DROVER_VERSION="${PROJECT_VERSION}")
drover_layer(model USES base PRIVATE PkgConfig::re2)
drover_layer(state USES model PUBLIC absl::btree)
drover_layer(decide USES state PRIVATE absl::flat_hash_map)
drover_layer(formats USES model)
drover_layer(io USES base PRIVATE Boost::url OpenSSL::SSL ${ARCHIVE_LIBRARY} PkgConfig::acl)
drover_layer(store USES io PRIVATE SQLite::SQLite3)
drover_layer(wire USES model)
drover_layer(cluster USES state store PRIVATE PkgConfig::sodium)
drover_layer(control USES cluster decide)
drover_layer(catalog USES cluster formats PRIVATE PkgConfig::sodium)
drover_layer(oam USES catalog)
drover_layer(api USES control oam wire PRIVATE PkgConfig::prometheus)
drover_layer(agent USES wire io)
drover_layer(cli USES api agent formats PRIVATE CLI11::CLI11)

# The starter catalog's files, as the items of a map.
file(GLOB starter CONFIGURE_DEPENDS catalog/starter/*.yaml)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${starter})
foreach(file IN LISTS starter)
  file(READ ${file} text)
  cmake_path(GET file FILENAME name)
  string(APPEND starter_items "{\"${name}\", R\"yaml(${text})yaml\"},\n")
endforeach()
file(CONFIGURE OUTPUT generated/starter_files.inc CONTENT "@starter_items@" @ONLY)
target_include_directories(drover_catalog PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)

# It runs in an image with nothing else in it, so it is static and takes none of the build's flags.
set(pause ${CMAKE_CURRENT_BINARY_DIR}/pause)
add_custom_command(OUTPUT ${pause} DEPENDS agent/pause/main.c VERBATIM
                   COMMAND ${CMAKE_CXX_COMPILER} -x c -Os -Wall -Wextra -Werror -static -s -o ${pause}
                           ${CMAKE_CURRENT_SOURCE_DIR}/agent/pause/main.c)
set_source_files_properties(agent/pause_program.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON OBJECT_DEPENDS ${pause}
                            COMPILE_DEFINITIONS DROVER_PAUSE_PATH="${pause}")

# The console is bundled from web/, and goes into the binary as it is.
set(web ${PROJECT_SOURCE_DIR}/web)
set(console ${CMAKE_CURRENT_BINARY_DIR}/console)
find_program(NPM npm REQUIRED)
file(GLOB_RECURSE web_sources CONFIGURE_DEPENDS ${web}/src/*)
add_custom_command(OUTPUT ${console}/main.js DEPENDS ${web_sources} ${web}/package-lock.json WORKING_DIRECTORY ${web}
                   VERBATIM COMMAND ${NPM} run --silent bundle -- --outdir=${console})
set_source_files_properties(api/console_files.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON
                            OBJECT_DEPENDS ${console}/main.js COMPILE_DEFINITIONS DROVER_CONSOLE_FOLDER="${console}")

add_executable(drover main.cpp)
target_link_libraries(drover PRIVATE drover_cli)
set_target_properties(drover PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${DROVER_BINARY_DIR})
