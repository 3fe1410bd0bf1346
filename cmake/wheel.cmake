# A wheel holds the shared library, without versioned names. STAVE_LIBRARY, as a CMake or an
# environment variable, names one that is already built, and nothing is then compiled.
set(STAVE_LIBRARY "$ENV{STAVE_LIBRARY}" CACHE FILEPATH "A built libstave.so to put in the wheel")
if(STAVE_LIBRARY)
  file(REAL_PATH ${STAVE_LIBRARY} library)
  install(PROGRAMS ${library} DESTINATION stave RENAME libstave.so)
endif()
