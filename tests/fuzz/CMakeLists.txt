# The libFuzzer targets, as a project of their own for Clang. scripts/fuzz.sh builds and runs them.
cmake_minimum_required(VERSION 3.22)
project(StaveFuzz LANGUAGES C CXX)

set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(STAVE_CUDA OFF CACHE BOOL "")
set(STAVE_PARQUET OFF CACHE STRING "")
set(CMAKE_BUILD_TYPE Fuzz CACHE STRING "" FORCE)
set(checks -fsanitize=address,undefined -fno-sanitize-recover=all)
add_compile_options(${checks} -fsanitize=fuzzer-no-link -gline-tables-only)
add_link_options(${checks} -fsanitize=fuzzer)
add_subdirectory(../.. stave EXCLUDE_FROM_ALL)

# No parser needs the layers that train, and leaving them out halves the build.
get_target_property(sources stave_core SOURCES)
set(parsers "/src/federated/.*/(blinding|frames|message|[a-z_]*messages)\\.c$")
list(FILTER sources INCLUDE REGEX
     "/src/(base|options|comm|data|model|predict)/|/src/objective/table|/src/api/base|${parsers}|mpi_first")
set_target_properties(stave_core PROPERTIES SOURCES "${sources}")
# Tracing its loops would take most of the time of the targets that set options.
set_source_files_properties(../../src/base/spelling.c TARGET_DIRECTORY stave_core PROPERTIES
                            COMPILE_OPTIONS -fno-sanitize=fuzzer-no-link)

foreach(target model table plink config options messages)
  add_executable(fuzz_${target} fuzz_${target}.c)
  target_compile_definitions(fuzz_${target} PRIVATE _GNU_SOURCE)
  target_link_libraries(fuzz_${target} PRIVATE stave_core)
endforeach()
target_sources(fuzz_config PRIVATE ../../src/cli/parse/config.c
                                   ../../src/cli/parse/setting_list.c)
