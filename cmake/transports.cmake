# MPI and NCCL are not linked. Their libraries are loaded when a job has several ranks, so the build
# needs only their headers.

# Compiles the calls to MPI with one family's mpi.h, as the table mpi_${name}.
function(add_mpi_family name include_folders)
  add_library(mpi_${name} OBJECT ${PROJECT_SOURCE_DIR}/src/comm/mpi/calls.c)
  target_include_directories(mpi_${name} PRIVATE include src)
  target_include_directories(mpi_${name} SYSTEM PRIVATE ${include_folders})
  target_compile_definitions(mpi_${name} PRIVATE MPI_FAMILY=mpi_${name})
  target_sources(stave_core PRIVATE $<TARGET_OBJECTS:mpi_${name}>)
  set(mpi_objects ${mpi_objects} $<TARGET_OBJECTS:mpi_${name}> PARENT_SCOPE)
endfunction()

set(STAVE_MPI_HEADERS "" CACHE STRING
    "The folders of Open MPI's and of MPICH's mpi.h, for a build that can load either")
if(STAVE_MPI_HEADERS)
  list(GET STAVE_MPI_HEADERS 0 open_mpi_headers)
  list(GET STAVE_MPI_HEADERS 1 mpich_headers)
  add_mpi_family(first ${open_mpi_headers})
  add_mpi_family(second ${mpich_headers})
  set_property(SOURCE src/comm/mpi/library.c PROPERTY COMPILE_DEFINITIONS STAVE_SECOND_MPI)
  return()
endif()

set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI REQUIRED COMPONENTS C)
add_mpi_family(first "${MPI_C_INCLUDE_DIRS}")

# Stave asks for the libraries that were found here by their own names, and looks in their folders,
# as it would if it were linked to them.
set(mpi_files "")
foreach(library ${MPI_C_LIBRARIES})
  execute_process(COMMAND ${CMAKE_OBJDUMP} -p ${library} OUTPUT_VARIABLE headers ERROR_QUIET)
  if(headers MATCHES "SONAME +(libmpi[^\n]*)")
    string(APPEND mpi_files "\"${CMAKE_MATCH_1}\",")
  endif()
endforeach()
target_compile_definitions(mpi_first PRIVATE "MPI_FILES=${mpi_files}")
foreach(library ${MPI_C_LIBRARIES} ${NCCL_LIBRARY})
  cmake_path(GET library PARENT_PATH folder)
  if(folder AND NOT folder IN_LIST CMAKE_C_IMPLICIT_LINK_DIRECTORIES)
    list(APPEND transport_folders ${folder})
  endif()
endforeach()
list(APPEND CMAKE_BUILD_RPATH ${transport_folders})
list(APPEND CMAKE_INSTALL_RPATH ${transport_folders})
