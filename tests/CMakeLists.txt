find_package(PkgConfig REQUIRED)
pkg_check_modules(CHECK REQUIRED check)

add_library(harness STATIC unit/harness.c)
target_link_directories(harness PUBLIC ${CHECK_STATIC_LIBRARY_DIRS})
# Static, so that the test programs run on a GPU host that lacks Check.
list(TRANSFORM CHECK_STATIC_LIBRARIES REPLACE "^(check.*|subunit)$" ":lib\\1.a")
target_link_libraries(harness PUBLIC stave_core ${CHECK_STATIC_LIBRARIES})
target_compile_definitions(harness PUBLIC STAVE_FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}/fixtures")

# Runs a test program under mpirun. Open MPI leaks, so leaks are only sought on one rank.
function(add_ranks_test name ranks)
  add_test(NAME ${name} COMMAND mpirun --allow-run-as-root --oversubscribe --bind-to none
                                -np ${ranks} ${ARGN})
  # Concurrent mpiruns race for one scratch folder, and probing for fast networks is slow.
  set(environment ASAN_OPTIONS=detect_leaks=0 OMPI_MCA_pml=ob1
                  OMPI_MCA_orte_tmpdir_base=${CMAKE_CURRENT_BINARY_DIR}/mpi/${name})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "${environment}" TIMEOUT 300)
endfunction()

# Each unit/test_*.c is a program. It runs once on the CPU and, if it asks for a device, once on
# the GPU. A line such as "// Ranks: 2 3" adds runs on that many ranks, over each transport.
# "// Shared memory: 99 64" adds runs on the GPU in which a block may have only so many KB.
file(GLOB unit_tests CONFIGURE_DEPENDS unit/test_*.c)
if(STAVE_SANITIZE) # it takes 9 GB even without the sanitizers' shadow memory
  list(FILTER unit_tests EXCLUDE REGEX "/test_size\\.c$")
endif()
foreach(source ${unit_tests})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE harness)
  add_test(NAME ${name} COMMAND ${name} cpu)
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77)
  file(STRINGS ${source} uses_device REGEX "test_device|test_comm|test_options")
  if(uses_device)
    add_test(NAME ${name}_cuda COMMAND ${name} cuda)
    set_tests_properties(${name}_cuda PROPERTIES SKIP_RETURN_CODE 77 LABELS gpu)
  endif()
  file(STRINGS ${source} limits_line REGEX "^// Shared memory:")
  string(REGEX MATCHALL "[0-9]+" limits "${limits_line}")
  foreach(limit ${limits})
    add_test(NAME ${name}_cuda_${limit}kb COMMAND ${name} cuda)
    set_tests_properties(${name}_cuda_${limit}kb PROPERTIES SKIP_RETURN_CODE 77 LABELS gpu
                         ENVIRONMENT STAVE_TEST_SHARED_KB=${limit})
  endforeach()
  file(STRINGS ${source} ranks_line REGEX "^// Ranks:")
  string(REGEX MATCHALL "[0-9]+" rank_counts "${ranks_line}")
  foreach(ranks ${rank_counts})
    add_ranks_test(${name}_np${ranks} ${ranks} $<TARGET_FILE:${name}> cpu)
    if(uses_device AND STAVE_CUDA)
      foreach(transport mpi nccl)
        set(test ${name}_cuda_${transport}_np${ranks})
        add_ranks_test(${test} ${ranks} ${CMAKE_CURRENT_SOURCE_DIR}/shared_card.sh
                       env STAVE_TEST_COMM=${transport} $<TARGET_FILE:${name}> cuda)
        set_tests_properties(${test} PROPERTIES SKIP_RETURN_CODE 77 LABELS gpu)
      endforeach()
    endif()
  endforeach()
endforeach()

if(TEST test_size)
  set_tests_properties(test_size test_size_cuda PROPERTIES RESOURCE_LOCK memory)
endif()

# The parts of the benchmark that reach inside the library.
file(GLOB benchmarks CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/bench/*.c)
foreach(source ${benchmarks})
  get_filename_component(name ${source} NAME_WE)
  add_executable(bench_${name} ${source})
  target_link_libraries(bench_${name} PRIVATE stave_core)
endforeach()

# test_failures launches these, which it finds beside itself.
add_executable(scenes scenes.c)
target_link_libraries(scenes PRIVATE stave_core MPI::MPI_C)
configure_file(shared_card.sh shared_card.sh COPYONLY)
add_dependencies(test_failures scenes)

# e2e/test_paillier.py exchanges ciphertexts with this.
add_executable(paillier_peer paillier_peer.c)
target_link_libraries(paillier_peer PRIVATE stave_core)

# Each e2e/test_*.py is a test of the built program. Those marked gpu are one more test.
find_program(STAVE_PYTHON python3 HINTS /usr/bin REQUIRED DOC "A Python with NumPy and pytest")
list(JOIN sanitizers " " sanitizer_flags)
function(add_e2e_test name path marks)
  add_test(NAME ${name} COMMAND ${STAVE_PYTHON} -B -m pytest -q ${path} -m ${marks})
  set(environment STAVE_BIN=$<TARGET_FILE:stave> STAVE_BUILT_WITH_CUDA=$<BOOL:${STAVE_CUDA}>
                  "STAVE_CC=${CMAKE_C_COMPILER} ${sanitizer_flags}")
  # pytest's last line starts with "N skipped" when it skipped every test.
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "${environment}"
                                          SKIP_REGULAR_EXPRESSION "\n[0-9]+ skipped")
endfunction()
file(GLOB e2e_tests CONFIGURE_DEPENDS e2e/test_*.py)
list(FILTER e2e_tests EXCLUDE REGEX "/test_gpu\\.py$")
foreach(source ${e2e_tests})
  get_filename_component(name ${source} NAME_WE)
  string(REPLACE test_ e2e_ name ${name})
  add_e2e_test(${name} ${source} "not gpu")
endforeach()
set_tests_properties(e2e_slurm PROPERTIES COST 100) # it is long, and would otherwise end last, alone
add_e2e_test(e2e_cuda ${CMAKE_CURRENT_SOURCE_DIR}/e2e gpu)
set_tests_properties(e2e_cuda PROPERTIES LABELS gpu)
