cmake_minimum_required(VERSION 3.20)
project(profile C)

# The checkout that this example lies in, or else the installed trampc.
find_package(trampc REQUIRED HINTS "${CMAKE_CURRENT_SOURCE_DIR}/../../tools/cmake")
find_package(ZLIB REQUIRED)

# For LD_PRELOAD.
trampc_add_library(profile HEADER zlib.h LIBRARY ZLIB::ZLIB HOOKS fsession=profile
  INTERPOSE SOURCES profile.c)

# Linked in.
trampc_add_library(wrappers HEADER zlib.h LIBRARY ZLIB::ZLIB HOOKS fsession=profile)
add_executable(demo main.c profile.c)
target_link_libraries(demo PRIVATE wrappers ZLIB::ZLIB)
