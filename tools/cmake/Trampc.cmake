# trampc_add_library: trampolines made at build time. docs/reference/build-time.md describes it.
# trampc_add_emitter: a spec as a header for a JIT. docs/reference/emitter.md describes it.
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

# A bundled name stays as it is.
function(_trampc_find_spec variable)
  if(${variable} MATCHES "\\.tramp$")
    cmake_path(ABSOLUTE_PATH ${variable})
    set(${variable} "${${variable}}" PARENT_SCOPE)
  endif()
endfunction()

# Sets where the outputs for `name` go, the start of the command that makes them, and its inputs.
macro(_trampc_begin_emit)
  _trampc_find_spec(arg_SPEC)
  set(directory "${CMAKE_CURRENT_BINARY_DIR}/${name}.trampc")
  set(stem "${directory}/${name}")
  file(MAKE_DIRECTORY "${directory}")
  set(emit "${TRAMPC_EXECUTABLE}" emit "${arg_SPEC}")
  set(inputs "${TRAMPC_EXECUTABLE}")
endmacro()

# Appends OPTION=FILE to the caller's `emit` for each file or target, and what must be built first to
# its `inputs`.
function(_trampc_add_files option)
  foreach(item IN LISTS ARGN)
    if(TARGET "${item}")
      get_target_property(type "${item}" TYPE)
    else()
      set(type FILE)
    endif()
    if(type STREQUAL "OBJECT_LIBRARY")
      list(APPEND emit "${option}=$<JOIN:$<TARGET_OBJECTS:${item}>,$<SEMICOLON>${option}=>")
      list(APPEND inputs "$<TARGET_OBJECTS:${item}>")
    elseif(type STREQUAL "FILE")
      cmake_path(ABSOLUTE_PATH item)
      list(APPEND emit "${option}=${item}")
    elseif(type STREQUAL "INTERFACE_LIBRARY")
      continue()
    else()
      list(APPEND emit "${option}=$<TARGET_FILE:${item}>")
    endif()
    list(APPEND inputs "${item}")
  endforeach()
  set(emit "${emit}" PARENT_SCOPE)
  set(inputs "${inputs}" PARENT_SCOPE)
endfunction()

# Appends to the caller's `flags` what `target` compiles with. `scope` is empty, or INTERFACE_ for
# what its users get.
function(_trampc_add_flags target scope)
  set(properties INCLUDE_DIRECTORIES COMPILE_DEFINITIONS COMPILE_OPTIONS)
  set(prefixes -I -D "")
  foreach(property prefix IN ZIP_LISTS properties prefixes)
    set(values "$<FILTER:$<TARGET_PROPERTY:${target},${scope}${property}>,EXCLUDE,^(SHELL:|$)>")
    string(APPEND flags "$<$<BOOL:${values}>:'${prefix}$<JOIN:${values},' '${prefix}>'>\n")
  endforeach()
  set(flags "${flags}" PARENT_SCOPE)
endfunction()

# Appends --header to the caller's `emit`, with the flags of a C file in this directory that uses the
# LIBRARY targets. A header may declare other types under other flags, as under NDEBUG.
function(_trampc_add_header)
  if(EXISTS "${CMAKE_CURRENT_SOURCE_DIR}/${arg_HEADER}")
    cmake_path(ABSOLUTE_PATH arg_HEADER)
  endif()
  set(flags "")
  foreach(config IN LISTS CMAKE_CONFIGURATION_TYPES CMAKE_BUILD_TYPE)
    string(TOUPPER "${config}" config)
    string(APPEND flags "$<$<CONFIG:${config}>:${CMAKE_C_FLAGS_${config}}>\n")
  endforeach()
  _trampc_add_flags(${name}_generated "")
  foreach(library IN LISTS arg_LIBRARY)
    if(TARGET "${library}")
      _trampc_add_flags("${library}" INTERFACE_)
    endif()
  endforeach()
  # Only in a file can CMake work out the flags that depend on the language.
  set(file "${stem}.$<CONFIG>.cflags")
  file(GENERATE OUTPUT "${file}" CONTENT "${flags}" CONDITION "$<COMPILE_LANGUAGE:C>")
  string(REPLACE "'" "'\\''" quoted "${file}")
  list(APPEND emit "--header=${arg_HEADER}" "--cflags=${CMAKE_C_FLAGS}" "--cflags='@${quoted}'")
  set(inputs ${inputs} "${file}" PARENT_SCOPE)
  foreach(flag IN LISTS arg_CFLAGS)
    string(REPLACE "'" "'\\''" flag "${flag}")
    list(APPEND emit "--cflags='${flag}'")
  endforeach()
  set(emit "${CMAKE_COMMAND}" -E env "CC=${CMAKE_C_COMPILER}" "${emit}" PARENT_SCOPE)
endfunction()

function(trampc_add_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "NO_WRAP;INTERPOSE" "SPEC;COMPILER;SYMBOL;HEADER"
    "HOOKS;SIGNATURES;SIGNATURE_FILES;FUNCTIONS;TYPES;CASES;SET;EXCLUDE;CFLAGS;LIBRARY;SOURCES")
  if(DEFINED arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "trampc_add_library: unknown arguments: ${arg_UNPARSED_ARGUMENTS}")
  elseif(DEFINED arg_SOURCES AND NOT arg_INTERPOSE)
    message(FATAL_ERROR "trampc_add_library: SOURCES needs INTERPOSE")
  endif()
  if(NOT DEFINED arg_SPEC)
    set(arg_SPEC userspace)
  endif()
  _trampc_begin_emit()

  if(DEFINED arg_SIGNATURES)
    _trampc_write_signatures("${stem}.signatures" arg_SIGNATURES)
    list(APPEND arg_SIGNATURE_FILES "${stem}.signatures")
  endif()
  _trampc_add_files(--signatures ${arg_SIGNATURE_FILES})
  _trampc_add_files(--types ${arg_TYPES})
  _trampc_add_files(--cases ${arg_CASES})
  _trampc_add_files(--library ${arg_LIBRARY})
  if(DEFINED arg_HEADER)
    _trampc_add_header()
  endif()
  list(JOIN arg_HOOKS "," arg_HOOKS)
  set(keywords HOOKS FUNCTIONS EXCLUDE SET COMPILER SYMBOL)
  set(options --hooks --function --exclude --set --compiler --symbol)
  foreach(keyword option IN ZIP_LISTS keywords options)
    foreach(value IN LISTS arg_${keyword})
      list(APPEND emit "${option}=${value}")
    endforeach()
  endforeach()

  set(outputs "${stem}.o" "${stem}.h")
  set(link_options "${stem}.o")
  set(write_flags "")
  if(arg_INTERPOSE)
    list(APPEND emit --interpose)
    list(APPEND outputs "${stem}.versions")
    list(APPEND link_options "LINKER:--version-script=${stem}.versions")
    set(write_flags COMMAND ${emit} --format version-script -o "${stem}.versions")
  elseif(NOT arg_NO_WRAP)
    list(APPEND emit --wrap)
    list(APPEND outputs "${stem}.flags")
    if(DEFINED arg_HEADER)
      # An unused wrapper may need what nothing in the link defines, so the linker must drop it.
      set(link_options "LINKER:--whole-archive,${stem}.o,--no-whole-archive,--gc-sections")
    endif()
    # LINKER: would give clang `-Xlinker @FILE`, and it would read the file as its own options.
    list(APPEND link_options "-Wl,@${stem}.flags")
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
    COMMAND_EXPAND_LISTS VERBATIM)
  add_custom_target(${name}_generated DEPENDS ${outputs})

  if(arg_INTERPOSE)
    add_library(${name} SHARED ${arg_SOURCES})
    set(scope PRIVATE)
    set_property(TARGET ${name} PROPERTY LINK_DEPENDS "${stem}.o")
  else()
    add_library(${name} INTERFACE)
    set(scope INTERFACE)
    set_property(TARGET ${name} PROPERTY INTERFACE_LINK_DEPENDS "${stem}.o")
  endif()
  add_dependencies(${name} ${name}_generated)
  target_include_directories(${name} ${scope} "${directory}" "${TRAMPC_INCLUDE_DIR}")
  # As a link option the object precedes every archive, whichever of them it needs or serves.
  target_link_options(${name} ${scope} ${link_options})
endfunction()

function(trampc_add_emitter name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "SPEC;SYMBOL;ORIGIN" "CASES")
  if(DEFINED arg_UNPARSED_ARGUMENTS OR NOT DEFINED arg_SPEC)
    message(FATAL_ERROR "trampc_add_emitter: give SPEC; then perhaps SYMBOL, CASES and ORIGIN")
  endif()
  _trampc_begin_emit()
  list(TRANSFORM arg_SYMBOL PREPEND "--symbol=")
  add_custom_command(
    OUTPUT "${stem}.h"
    COMMAND ${emit} ${arg_SYMBOL} --format emitter -o "${stem}.h" --depfile "${stem}.d"
    DEPENDS ${inputs}
    DEPFILE "${stem}.d"
    COMMENT "Generating the emitter ${name}"
    VERBATIM)
  add_custom_target(${name}_generated DEPENDS "${stem}.h")
  add_library(${name} INTERFACE)
  add_dependencies(${name} ${name}_generated)
  target_include_directories(${name} INTERFACE "${directory}")
  if(NOT DEFINED arg_CASES)
    return()
  endif()

  _trampc_add_files(--cases ${arg_CASES})
  list(TRANSFORM arg_ORIGIN PREPEND "--origin=")
  file(CONFIGURE OUTPUT "${directory}/test/emitter.h" CONTENT "#include \"../@name@.h\"\n" @ONLY)
  add_custom_command(
    OUTPUT "${directory}/test/test.c"
    COMMAND ${emit} ${arg_ORIGIN} ${arg_SYMBOL} --format emitter-test -o "${directory}/test/test.c"
            --depfile "${directory}/test/test.d"
    DEPENDS ${inputs}
    DEPFILE "${directory}/test/test.d"
    VERBATIM)
  add_executable(${name}_test "${directory}/test/test.c")
  target_link_libraries(${name}_test PRIVATE ${name})
  # Both end with status 1 if a case is refused.
  add_test(NAME ${name}_test
           COMMAND sh -c [[ours=$("$0"); [ $? -le 1 ] && [ "$ours" = "$("$@")" ] ]]
                   $<TARGET_FILE:${name}_test> ${emit} ${arg_ORIGIN} --format hex)
endfunction()

function(trampc_add_audit_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg NO_UNWIND "CONTRACT;BINARY" "SYMBOLS;SIGNATURES;SET")
  if(DEFINED arg_UNPARSED_ARGUMENTS OR NOT DEFINED arg_CONTRACT OR NOT DEFINED arg_BINARY
     OR NOT DEFINED arg_SYMBOLS)
    message(FATAL_ERROR "trampc_add_audit_test: give CONTRACT, BINARY and SYMBOLS; "
                        "then perhaps SIGNATURES, SET and NO_UNWIND")
  endif()
  _trampc_find_spec(arg_CONTRACT)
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
