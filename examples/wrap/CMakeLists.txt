cmake_minimum_required(VERSION 3.20)
project(demo C)

set(TRAMPC_ROOT "${CMAKE_CURRENT_SOURCE_DIR}/../.." CACHE PATH "A checkout of trampc")
include("${TRAMPC_ROOT}/tools/cmake/Trampc.cmake")

trampc_add_library(traced
  SIGNATURES "struct point { double x, y; }; struct point scale(struct point p, double by)"
  HOOKS fsession=on_scale)

add_library(geometry STATIC geometry.c)
add_executable(demo main.c hooks.c)
target_link_libraries(demo PRIVATE traced geometry)
