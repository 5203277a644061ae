cmake_minimum_required(VERSION 3.20)
project(count C ASM)
include(../../tools/cmake/Trampc.cmake)  # Or, if trampc is installed: find_package(trampc)
enable_testing()

add_library(count STATIC count.S)
trampc_add_audit_test(count CONTRACT entry-stub BINARY count SYMBOLS __fentry__
                      SIGNATURES "long f(long, long, long, long, long, long, long)")
