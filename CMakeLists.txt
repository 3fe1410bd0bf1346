cmake_minimum_required(VERSION 3.22)
project(Stave VERSION 0.1.1 LANGUAGES C CXX
        DESCRIPTION "Gradient-boosted trees, trained and served over column shards")

if(SKBUILD)
  include(cmake/wheel.cmake)
  if(STAVE_LIBRARY)
    return()
  endif()
endif()

include(CheckLanguage)
check_language(CUDA)
if(CMAKE_CUDA_COMPILER)
  get_filename_component(toolkit ${CMAKE_CUDA_COMPILER}/../.. ABSOLUTE)
  find_path(NCCL_INCLUDE_DIR nccl.h HINTS ${toolkit}/include)
  if(NCCL_INCLUDE_DIR)
    set(have_cuda ON)
  elseif(NOT DEFINED STAVE_CUDA)
    message(WARNING "Building for the CPU alone: there is nvcc, but no nccl.h. Install NCCL, or "
                    "add its folder to CMAKE_PREFIX_PATH, and configure with -DSTAVE_CUDA=ON.")
  endif()
endif()
option(STAVE_CUDA "Build the CUDA back end and the NCCL transport" ${have_cuda})
option(STAVE_SANITIZE "Build host code with ASan and UBSan" OFF)
option(STAVE_WERROR "Make warnings errors" OFF)
option(STAVE_TESTS "Build the tests, which need Check" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CUDA_STANDARD 17)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
foreach(language C CXX CUDA)
  set(CMAKE_${language}_VISIBILITY_PRESET hidden)
endforeach()

find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)
find_package(nlohmann_json 3.10 REQUIRED) # only headers, which decode XGBoost's UBJSON
# Static, so that the program runs on compute nodes that lack the packages. Debian's archives cannot
# go into a shared library, which therefore links the shared ones.
find_library(JANSSON_LIBRARY NAMES libjansson.a jansson REQUIRED)
find_library(JANSSON_SHARED_LIBRARY jansson REQUIRED)
find_library(SODIUM_LIBRARY NAMES libsodium.a sodium REQUIRED)
find_library(SODIUM_SHARED_LIBRARY sodium REQUIRED)
find_library(GMP_LIBRARY NAMES libgmp.a gmp REQUIRED)
find_library(GMP_SHARED_LIBRARY gmp REQUIRED)
find_library(SSL_LIBRARY NAMES libssl.a ssl REQUIRED)
find_library(SSL_SHARED_LIBRARY ssl REQUIRED)
find_library(CRYPTO_LIBRARY NAMES libcrypto.a crypto REQUIRED)
find_library(CRYPTO_SHARED_LIBRARY crypto REQUIRED)

# Contraction would let the CPU and the GPU round one formula differently.
set(host_flags -Wall -Wextra -Wshadow -Wno-unused-parameter -ffp-contract=off -fno-math-errno)
set(cuda_flags --fmad=false -lineinfo -Xcompiler=-Wall,-ffp-contract=off)
if(STAVE_WERROR)
  list(APPEND host_flags -Werror)
  list(APPEND cuda_flags -Werror=all-warnings -Xcompiler=-Werror)
endif()
if(STAVE_SANITIZE)
  set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
  # The reports need only line numbers, and these levels compile in two thirds of the time.
  list(APPEND host_flags ${sanitizers} -O2 -g1 -fno-omit-frame-pointer)
  add_link_options(${sanitizers})
endif()
add_compile_options("$<$<COMPILE_LANGUAGE:C,CXX>:${host_flags}>"
                    "$<$<COMPILE_LANGUAGE:CUDA>:${cuda_flags}>")
math(EXPR version_number
     "(${PROJECT_VERSION_MAJOR} * 1000 + ${PROJECT_VERSION_MINOR}) * 1000 + ${PROJECT_VERSION_PATCH}")
add_compile_definitions(_GNU_SOURCE STAVE_VERSION="${PROJECT_VERSION}"
                        STAVE_VERSION_NUMBER=${version_number})

# A file whose name ends in absent.c stands in for CUDA or NCCL code in a build without them.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.c src/*.cpp src/*.cu)
list(FILTER sources EXCLUDE REGEX "/src/(cli/.*|comm/mpi/calls\\.c)$")
if(STAVE_CUDA)
  # Turing, Ampere and Ada, Hopper, and both kinds of Blackwell if nvcc knows them. Later cards
  # compile the last one's PTX.
  if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
    execute_process(COMMAND ${CMAKE_CUDA_COMPILER} --list-gpu-arch OUTPUT_VARIABLE known)
    set(CMAKE_CUDA_ARCHITECTURES 75-real 80-real 90)
    if(known MATCHES "compute_120")
      set(CMAKE_CUDA_ARCHITECTURES 75-real 80-real 90-real 100-real 120)
    endif()
  endif()
  enable_language(CUDA)
  find_package(CUDAToolkit REQUIRED)
  find_path(NCCL_INCLUDE_DIR nccl.h HINTS ${CUDAToolkit_INCLUDE_DIRS} REQUIRED)
  find_library(NCCL_LIBRARY nccl HINTS ${CUDAToolkit_LIBRARY_DIR})
  list(FILTER sources EXCLUDE REGEX "[/_]absent\\.c$")
else()
  list(FILTER sources EXCLUDE REGEX "(\\.cu|/nccl\\.c)$")
endif()

# The archive shows the tests every function. The shared library exports only those of stave.h.
add_library(stave_core STATIC ${sources})
target_include_directories(stave_core PUBLIC include src)
target_link_libraries(stave_core PRIVATE nlohmann_json::nlohmann_json)
set(libraries Threads::Threads ZLIB::ZLIB m ${CMAKE_DL_LIBS})
if(STAVE_CUDA)
  target_include_directories(stave_core SYSTEM PRIVATE ${NCCL_INCLUDE_DIR})
  list(APPEND libraries CUDA::cudart_static)
endif()
include(cmake/transports.cmake)
include(cmake/parquet.cmake OPTIONAL)
target_link_libraries(stave_core PUBLIC ${libraries} ${JANSSON_LIBRARY} ${SODIUM_LIBRARY}
                                        ${GMP_LIBRARY} ${SSL_LIBRARY} ${CRYPTO_LIBRARY})

set(exports ${PROJECT_SOURCE_DIR}/src/api/exports.map)
add_library(stave_shared SHARED $<TARGET_OBJECTS:stave_core> ${mpi_objects})
target_link_libraries(stave_shared PRIVATE ${libraries} ${JANSSON_SHARED_LIBRARY}
                                           ${SODIUM_SHARED_LIBRARY} ${SSL_SHARED_LIBRARY}
                                           ${CRYPTO_SHARED_LIBRARY} ${GMP_SHARED_LIBRARY})
target_include_directories(stave_shared INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
# It is never unloaded, because its worker threads outlive the calls that start them.
target_link_options(stave_shared PRIVATE LINKER:--version-script=${exports} LINKER:--no-undefined
                                         LINKER:-z,nodelete)
set_target_properties(stave_shared PROPERTIES OUTPUT_NAME stave LINK_DEPENDS ${exports}
                                              LINKER_LANGUAGE CXX)

file(GLOB_RECURSE cli_sources CONFIGURE_DEPENDS src/cli/*.c)
add_executable(stave ${cli_sources})
target_link_libraries(stave PRIVATE stave_core)

# What is installed finds its libraries where the build found them.
set_target_properties(stave stave_shared PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
if(SKBUILD)
  install(TARGETS stave_shared LIBRARY DESTINATION stave)
  set_target_properties(stave PROPERTIES EXCLUDE_FROM_ALL ON)
  add_wheel_program(stave_shared)
else()
  include(cmake/install.cmake)
endif()

if(STAVE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
