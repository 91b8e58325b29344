drover_layer(base PUBLIC Boost::json Library::fmt tl::expected Threads::Threads
                  PRIVATE Library::spdlog Library::yaml Library::sodium absl::time)
target_compile_definitions(drover_base PRIVATE DROVER_VERSION="${PROJECT_VERSION}")
set_source_files_properties(base/fmt_library.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
drover_layer(model USES base PRIVATE Library::re2)
drover_layer(lifecycle USES model)
drover_layer(state USES lifecycle PUBLIC absl::btree)
drover_layer(plan USES state PRIVATE absl::flat_hash_map)
drover_layer(scheduler USES plan)
drover_layer(reconcile USES plan PRIVATE absl::flat_hash_map)
drover_layer(formats USES model)
drover_layer(io USES base PRIVATE Boost::url Library::openssl ${ARCHIVE_LIBRARY} Library::acl Library::protozero
             Library::zlib Library::zstd)
drover_layer(web USES io model PRIVATE Boost::url)
drover_layer(store USES io PRIVATE Library::sqlite)
drover_layer(wire USES model)
drover_layer(cluster USES state store PRIVATE Library::sodium)
drover_layer(catalog USES cluster formats web PRIVATE Library::sodium)
drover_layer(oam USES catalog)
drover_layer(dispatcher USES cluster wire)
drover_layer(controllers USES dispatcher reconcile scheduler oam)
drover_layer(api/common USES controllers)
drover_layer(api/rest USES api/common)
drover_layer(api/docker USES api/common)
drover_layer(server USES api/rest api/docker)
drover_layer(agent USES wire web)
drover_layer(cli USES server agent formats PRIVATE CLI11::CLI11)

# Most of an idle server's memory is its program. These layers mostly wait for others, so they are compiled for size.
foreach(layer IN ITEMS cli agent formats catalog oam api_docker server)
  target_compile_options(drover_${layer} PRIVATE $<$<CONFIG:Release>:-Os>)
endforeach()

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
if(CMAKE_CROSSCOMPILING)
  set(pause_target --target=${CMAKE_CXX_COMPILER_TARGET} --sysroot=${CMAKE_SYSROOT} -fuse-ld=mold)
endif()
add_custom_command(OUTPUT ${pause} DEPENDS agent/runtime/pause/main.c agent/runtime/pause/names.h VERBATIM
                   COMMAND ${CMAKE_CXX_COMPILER} -x c -D_GNU_SOURCE -Os -Wall -Wextra -Werror -static -s ${pause_target}
                           -o ${pause} ${CMAKE_CURRENT_SOURCE_DIR}/agent/runtime/pause/main.c)
set_source_files_properties(agent/runtime/pause_program.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON OBJECT_DEPENDS ${pause}
                            COMPILE_DEFINITIONS DROVER_PAUSE_PATH="${pause}")

# It loads NVIDIA's library, so it is linked dynamically. Before glibc 2.34, dlopen is in libdl, which must come first.
set(nvml ${CMAKE_CURRENT_BINARY_DIR}/nvml)
add_custom_command(OUTPUT ${nvml} DEPENDS agent/runtime/nvml/main.c VERBATIM
                   COMMAND ${CMAKE_CXX_COMPILER} --driver-mode=gcc -Os -Wall -Wextra -Werror -s ${pause_target}
                           -nostartfiles -Wl,--no-as-needed -l:libdl.so.2
                           -o ${nvml} ${CMAKE_CURRENT_SOURCE_DIR}/agent/runtime/nvml/main.c)
set_source_files_properties(agent/runtime/nvml_program.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON OBJECT_DEPENDS ${nvml}
                            COMPILE_DEFINITIONS DROVER_NVML_PATH="${nvml}")

# The console is bundled from web/, and goes into the binary as it is.
set(web ${PROJECT_SOURCE_DIR}/web)
set(console ${CMAKE_CURRENT_BINARY_DIR}/console)
find_program(NPM npm REQUIRED)
file(GLOB_RECURSE web_sources CONFIGURE_DEPENDS ${web}/src/*)
add_custom_command(OUTPUT ${console}/main.js DEPENDS ${web_sources} ${web}/package-lock.json WORKING_DIRECTORY ${web}
                   VERBATIM COMMAND ${NPM} run --silent bundle -- --outdir=${console})
set_source_files_properties(api/rest/console/files.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON
                            OBJECT_DEPENDS ${console}/main.js COMPILE_DEFINITIONS DROVER_CONSOLE_FOLDER="${console}")

add_executable(drover main.cpp)
target_link_libraries(drover PRIVATE drover_cli)
# In a large heap one call of glibc's malloc may sort free chunks for tens of milliseconds, and its free writes to the
# chunk, which after a fork costs a page fault. jemalloc does neither. Sanitizers bring their own allocator.
if(DROVER_STATIC)
  find_library(JEMALLOC_LIBRARY jemalloc_pic REQUIRED)
  target_link_libraries(drover PRIVATE ${JEMALLOC_LIBRARY})
endif()
set_target_properties(drover PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${DROVER_BINARY_DIR})
