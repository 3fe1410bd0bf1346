# What a wheel holds: the library, without versioned names, and the program. The program is a
# library too, whose main() Python calls: see python/_stave_native.
#
# STAVE_LIBRARY, as a CMake or an environment variable, names a library that is already built. Only
# the program is then compiled.
set(STAVE_LIBRARY "$ENV{STAVE_LIBRARY}" CACHE FILEPATH "A built libstave.so to put in the wheel")

function(add_wheel_program library)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/cli/*.c)
  find_package(Threads REQUIRED)
  add_library(stave-program MODULE ${sources})
  target_include_directories(stave-program PRIVATE include src)
  target_compile_definitions(stave-program PRIVATE _GNU_SOURCE)
  target_link_libraries(stave-program PRIVATE ${library} ${JANSSON_SHARED_LIBRARY}
                                              Threads::Threads m)
  target_link_options(stave-program PRIVATE LINKER:-Bsymbolic LINKER:--no-undefined)
  set_target_properties(stave-program PROPERTIES C_VISIBILITY_PRESET default INSTALL_RPATH $ORIGIN)
  install(TARGETS stave-program LIBRARY DESTINATION stave)
endfunction()

if(STAVE_LIBRARY)
  file(REAL_PATH ${STAVE_LIBRARY} library)
  install(PROGRAMS ${library} DESTINATION stave RENAME libstave.so)
  find_library(JANSSON_SHARED_LIBRARY jansson)
  if(JANSSON_SHARED_LIBRARY)
    add_wheel_program(${library})
  else()
    message(WARNING "The stave command is left out, since it needs Jansson to be compiled.")
  endif()
endif()
