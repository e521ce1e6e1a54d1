cmake_minimum_required(VERSION 4.4)
project(topofuse VERSION 0.1.0 LANGUAGES CXX
        DESCRIPTION "A neural-network compiler and runtime on OpenCL")

if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 16)
  message(FATAL_ERROR "topofuse needs GCC 16, but ${CMAKE_CXX_COMPILER} is ${CMAKE_CXX_COMPILER_VERSION}. "
                      "Name another in CXX, and use a new build folder.")
endif()

option(TOPOFUSE_BUILD_COMMAND "Build the topofuse command" ${PROJECT_IS_TOP_LEVEL})
option(TOPOFUSE_BUILD_PYTHON "Build the Python module, which needs nanobind and NumPy" OFF)
option(TOPOFUSE_BUILD_TESTS "Build the tests and examples" ${PROJECT_IS_TOP_LEVEL})
option(TOPOFUSE_BUILD_BENCHMARKS "Build the benchmarks" ${PROJECT_IS_TOP_LEVEL})

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF) # There are none, and the scan would preprocess each file twice.
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_options(-Wall -Wextra -Wpedantic)
string(REPLACE "-O3" "-O2" CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")

find_package(OpenCL REQUIRED)
find_package(CLBlast REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)

add_subdirectory(kernels_cl)

# The tests link these objects to reach what the shared library hides.
file(GLOB sources CONFIGURE_DEPENDS
     src/core/*.cpp src/codegen/*.cpp src/primitives/*.cpp src/primitives/*/*.cpp src/graph/*.cpp passes/*.cpp
     src/opencl/*.cpp src/runtime/*.cpp)
add_library(topofuse_objects OBJECT ${sources} ${embedded_kernels})
set_source_files_properties(src/runtime/saving.cpp PROPERTIES COMPILE_DEFINITIONS TOPOFUSE_VERSION="${PROJECT_VERSION}")
add_dependencies(topofuse_objects embed_kernels)
target_include_directories(topofuse_objects PUBLIC api src .)
target_link_libraries(topofuse_objects PUBLIC OpenCL::OpenCL clblast fmt::fmt nlohmann_json::nlohmann_json
                                              PkgConfig::xxhash Threads::Threads)
add_subdirectory(src/onnx)

add_library(topofuse SHARED)
add_library(topofuse::topofuse ALIAS topofuse)
target_link_libraries(topofuse PRIVATE $<BUILD_INTERFACE:topofuse_objects>)
target_include_directories(topofuse PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/api> $<INSTALL_INTERFACE:include>)
target_compile_features(topofuse PUBLIC cxx_std_23)
set_target_properties(topofuse PROPERTIES VERSION ${PROJECT_VERSION}
                                          SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})

add_subdirectory(src/files)
if(TOPOFUSE_BUILD_COMMAND)
  add_subdirectory(src/cli)
endif()
if(TOPOFUSE_BUILD_PYTHON)
  add_subdirectory(src/python)
endif()
if(TOPOFUSE_BUILD_BENCHMARKS)
  add_subdirectory(benchmarks)
endif()
add_subdirectory(src/package)

if(TOPOFUSE_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(docs/examples)
  if(TOPOFUSE_BUILD_PYTHON)
    add_subdirectory(tests/python)
  endif()
endif()
