cmake_minimum_required(VERSION 3.20)
project(demo C)

# The checkout that this example lies in, or else the installed trampc.
find_package(trampc REQUIRED HINTS "${CMAKE_CURRENT_SOURCE_DIR}/../../tools/cmake")

trampc_add_library(traced
  SIGNATURES "struct point { double x, y; }; struct point scale(struct point p, double by)"
  HOOKS fsession=on_scale)

add_library(geometry STATIC geometry.c)
add_executable(demo main.c hooks.c)
target_link_libraries(demo PRIVATE traced geometry)
