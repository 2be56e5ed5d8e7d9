cmake_minimum_required(VERSION 3.16)
project(cmake-consumer C CXX)

find_package(cushim 0.1 REQUIRED COMPONENTS cuda nvrtc trace)

add_executable(drop-in ../c/main.c)
target_link_libraries(drop-in PRIVATE cushim::cuda)

add_executable(objects objects.cpp)
target_link_libraries(objects PRIVATE cushim::cushim cushim::nvrtc)

add_executable(scripted scripted.cpp)
target_link_libraries(scripted PRIVATE cushim::fake)

add_executable(traced ../c/main.c)
target_link_libraries(traced PRIVATE cushim::cuda cushim::trace)

add_library(holder STATIC ../c/main.c)
target_link_libraries(holder PRIVATE cushim-trace cushim::cuda)
file(TOUCH "${CMAKE_BINARY_DIR}/empty.c")
add_executable(traced-by-its-library "${CMAKE_BINARY_DIR}/empty.c")
target_link_libraries(traced-by-its-library PRIVATE holder)

find_package(PkgConfig REQUIRED)
pkg_check_modules(FLAGS REQUIRED IMPORTED_TARGET cushim cushim-cuda)
add_executable(by-pkg-config ../c/main.c)
target_link_libraries(by-pkg-config PRIVATE PkgConfig::FLAGS)

pkg_check_modules(TRACE REQUIRED IMPORTED_TARGET cushim-trace)
add_executable(traced-by-pkg-config ../c/main.c)
target_link_libraries(traced-by-pkg-config PRIVATE PkgConfig::FLAGS PkgConfig::TRACE)

if(NOT EXISTS "${CUSHIM_FAKE_LIBRARY}")
  message(FATAL_ERROR "The fake driver is not at '${CUSHIM_FAKE_LIBRARY}'")
endif()
