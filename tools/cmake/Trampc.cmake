# trampc_add_library: trampolines made at build time. docs/reference/build-time.md describes it.
# trampc_add_audit_test: a test of a hand-written stub. docs/reference/audit.md describes it.
include_guard(GLOBAL)
cmake_policy(VERSION 3.20)

# This file lies in a checkout's tools/cmake, or in PREFIX/lib/cmake/trampc. The program runs on the
# build machine, so a cross-compiler's root is not searched.
find_program(TRAMPC_EXECUTABLE trampc
             PATHS "${CMAKE_CURRENT_LIST_DIR}/../.." "${CMAKE_CURRENT_LIST_DIR}/../../../bin"
             REQUIRED NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH)
find_path(TRAMPC_INCLUDE_DIR trampc/hooks.h
          PATHS "${CMAKE_CURRENT_LIST_DIR}/../../runtime/include"
                "${CMAKE_CURRENT_LIST_DIR}/../../../include"
          REQUIRED NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH)

# A prototype may hold semicolons, which would not survive a command line.
function(_trampc_write_signatures path variable)
  set(lines "")
  foreach(signature IN LISTS ${variable})
    string(REPLACE "\n" " " signature "${signature}")
    string(APPEND lines "${signature}\n")
  endforeach()
  file(CONFIGURE OUTPUT "${path}" CONTENT "@lines@" @ONLY)
endfunction()

function(trampc_add_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg NO_WRAP "SPEC;TYPES;COMPILER;SYMBOL"
                        "HOOKS;SIGNATURES;SIGNATURE_FILES;FUNCTIONS;CASES;SET")
  if(DEFINED arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "trampc_add_library: unknown arguments: ${arg_UNPARSED_ARGUMENTS}")
  endif()
  if(NOT DEFINED arg_SPEC)
    set(arg_SPEC userspace)
  elseif(arg_SPEC MATCHES "\\.tramp$")
    cmake_path(ABSOLUTE_PATH arg_SPEC)
  endif()
  set(stem "${CMAKE_CURRENT_BINARY_DIR}/${name}.trampc/${name}")
  file(MAKE_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/${name}.trampc")
  set(emit "${TRAMPC_EXECUTABLE}" emit "${arg_SPEC}")
  set(inputs "${TRAMPC_EXECUTABLE}")

  if(DEFINED arg_SIGNATURES)
    _trampc_write_signatures("${stem}.signatures" arg_SIGNATURES)
    list(APPEND arg_SIGNATURE_FILES "${stem}.signatures")
  endif()
  if(DEFINED arg_TYPES AND TARGET "${arg_TYPES}")
    list(APPEND emit --types "$<TARGET_FILE:${arg_TYPES}>")
    list(APPEND inputs "${arg_TYPES}")
    unset(arg_TYPES)
  endif()
  set(file_keywords SIGNATURE_FILES TYPES CASES)
  set(file_options --signatures --types --cases)
  foreach(keyword option IN ZIP_LISTS file_keywords file_options)
    foreach(path IN LISTS arg_${keyword})
      cmake_path(ABSOLUTE_PATH path)
      list(APPEND emit ${option} "${path}")
      list(APPEND inputs "${path}")
    endforeach()
  endforeach()
  list(JOIN arg_HOOKS "," arg_HOOKS)
  set(keywords HOOKS FUNCTIONS SET COMPILER SYMBOL)
  set(options --hooks --function --set --compiler --symbol)
  foreach(keyword option IN ZIP_LISTS keywords options)
    foreach(value IN LISTS arg_${keyword})
      list(APPEND emit "${option}=${value}")
    endforeach()
  endforeach()

  set(outputs "${stem}.o" "${stem}.h")
  set(link_options "${stem}.o")
  set(write_flags "")
  if(NOT arg_NO_WRAP)
    list(APPEND emit --wrap)
    list(APPEND outputs "${stem}.flags")
    list(APPEND link_options "LINKER:@${stem}.flags")
    set(write_flags COMMAND ${emit} --format wrap-flags -o "${stem}.flags")
  endif()
  add_custom_command(
    OUTPUT ${outputs}
    ${write_flags}
    COMMAND ${emit} --format header -o "${stem}.h"
    COMMAND ${emit} --format object -o "${stem}.o" --depfile "${stem}.d"
    DEPENDS ${inputs}
    DEPFILE "${stem}.d"
    COMMENT "Generating the trampolines of ${name}"
    VERBATIM)
  add_custom_target(${name}_generated DEPENDS ${outputs})

  # As a link option the object precedes every archive, whichever of them it needs or serves.
  add_library(${name} INTERFACE)
  add_dependencies(${name} ${name}_generated)
  target_include_directories(${name} INTERFACE "${CMAKE_CURRENT_BINARY_DIR}/${name}.trampc"
                                               "${TRAMPC_INCLUDE_DIR}")
  target_link_options(${name} INTERFACE ${link_options})
  set_property(TARGET ${name} PROPERTY INTERFACE_LINK_DEPENDS "${stem}.o")
endfunction()

function(trampc_add_audit_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg NO_UNWIND "CONTRACT;BINARY" "SYMBOLS;SIGNATURES;SET")
  if(DEFINED arg_UNPARSED_ARGUMENTS OR NOT DEFINED arg_CONTRACT OR NOT DEFINED arg_BINARY
     OR NOT DEFINED arg_SYMBOLS)
    message(FATAL_ERROR "trampc_add_audit_test: give CONTRACT, BINARY and SYMBOLS; "
                        "then perhaps SIGNATURES, SET and NO_UNWIND")
  endif()
  if(arg_CONTRACT MATCHES "\\.tramp$")
    cmake_path(ABSOLUTE_PATH arg_CONTRACT)
  endif()
  if(TARGET "${arg_BINARY}")
    set(arg_BINARY "$<TARGET_FILE:${arg_BINARY}>")
  else()
    cmake_path(ABSOLUTE_PATH arg_BINARY)
  endif()
  set(audit "${TRAMPC_EXECUTABLE}" audit "${arg_CONTRACT}" --binary "${arg_BINARY}")
  if(DEFINED arg_SIGNATURES)
    set(list "${CMAKE_CURRENT_BINARY_DIR}/${name}.trampc/${name}.signatures")
    _trampc_write_signatures("${list}" arg_SIGNATURES)
    list(APPEND audit --signatures "${list}")
  endif()
  foreach(setting IN LISTS arg_SET)
    list(APPEND audit "--set=${setting}")
  endforeach()
  if(arg_NO_UNWIND)
    list(APPEND audit --no-unwind)
  endif()
  foreach(symbol IN LISTS arg_SYMBOLS)
    add_test(NAME "${name}.${symbol}" COMMAND ${audit} "--symbol=${symbol}")
  endforeach()
endfunction()
