find_package(PkgConfig REQUIRED)
pkg_check_modules(CHECK REQUIRED check)

add_library(harness STATIC unit/harness.c)
target_link_directories(harness PUBLIC ${CHECK_STATIC_LIBRARY_DIRS})
# Static, so that the test programs run on a GPU host that lacks Check.
list(TRANSFORM CHECK_STATIC_LIBRARIES REPLACE "^(check.*|subunit)$" ":lib\\1.a")
target_link_libraries(harness PUBLIC stave_core ${CHECK_STATIC_LIBRARIES})

# Each unit/test_*.c is a program. It runs once on the CPU and, if it asks for a device, once on
# the GPU.
file(GLOB unit_tests CONFIGURE_DEPENDS unit/test_*.c)
foreach(source ${unit_tests})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE harness)
  add_test(NAME ${name} COMMAND ${name} cpu)
  file(STRINGS ${source} uses_device REGEX "test_device|test_comm|test_options")
  if(uses_device)
    add_test(NAME ${name}_cuda COMMAND ${name} cuda)
    set_tests_properties(${name}_cuda PROPERTIES SKIP_RETURN_CODE 77 LABELS gpu)
  endif()
endforeach()
