# Parquet is read through DuckDB, if its header and library are found. The library is loaded when
# the first Parquet file is opened, so the program starts on a node that lacks it.
set(STAVE_PARQUET AUTO CACHE STRING "Read Parquet through DuckDB: ON, OFF or AUTO")
set_property(CACHE STAVE_PARQUET PROPERTY STRINGS ON OFF AUTO)
if(STAVE_PARQUET)
  set(fetched ${PROJECT_SOURCE_DIR}/build-peers/duckdb)
  find_path(DUCKDB_INCLUDE_DIR duckdb.h HINTS ${fetched}-header/include ${fetched}/include)
  find_library(DUCKDB_LIBRARY duckdb HINTS ${fetched}/lib)
endif()

set(engine ${PROJECT_SOURCE_DIR}/src/data/read/parquet/engine)
get_target_property(core_sources stave_core SOURCES)
list(REMOVE_ITEM core_sources ${engine}.c ${engine}_absent.c)
if(STAVE_PARQUET AND DUCKDB_INCLUDE_DIR AND DUCKDB_LIBRARY)
  message(STATUS "Parquet: through ${DUCKDB_LIBRARY}")
  list(APPEND core_sources ${engine}.c)
  set_source_files_properties(${engine}.c PROPERTIES
                              COMPILE_OPTIONS "-isystem${DUCKDB_INCLUDE_DIR}"
                              COMPILE_DEFINITIONS STAVE_DUCKDB="${DUCKDB_LIBRARY}")
elseif(STAVE_PARQUET AND NOT STAVE_PARQUET STREQUAL "AUTO")
  message(FATAL_ERROR "STAVE_PARQUET needs DuckDB's C library: run scripts/parquet.sh, or add its "
                      "prefix to CMAKE_PREFIX_PATH.")
else()
  message(STATUS "Parquet: left out; it needs DuckDB, which scripts/parquet.sh fetches")
  list(APPEND core_sources ${engine}_absent.c)
endif()
set_target_properties(stave_core PROPERTIES SOURCES "${core_sources}")
