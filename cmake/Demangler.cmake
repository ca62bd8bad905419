# Links the C++ and Rust demanglers into unstack_core.
#
# libstdc++ and libiberty fail on names that current clang emits, so LLVM's demangler is used where it can be had.
# It is kept in the source tree's build/ so that the sanitizer and lint builds share one download.
option(UNSTACK_FETCH_DEMANGLER "Fetch LLVM's C++ demangler with apt-get download" ON)
option(UNSTACK_RUST "Demangle Rust names with libiberty (LGPL), if it is installed" ON)

set(demangler "${PROJECT_SOURCE_DIR}/build/demangler/${CMAKE_SYSTEM_PROCESSOR}.o")
find_program(APT_GET apt-get)
if(UNSTACK_FETCH_DEMANGLER AND APT_GET AND NOT CMAKE_CROSSCOMPILING AND NOT EXISTS "${demangler}")
  execute_process(COMMAND "${PROJECT_SOURCE_DIR}/scripts/fetch-demangler" "${demangler}"
                  RESULT_VARIABLE fetch_failed OUTPUT_VARIABLE fetch_log ERROR_VARIABLE fetch_log)
  if(fetch_failed)
    message(WARNING "LLVM's demangler could not be fetched, so some of clang's names will stay mangled. "
                    "Run apt-get update and build again.\n${fetch_log}")
  endif()
endif()

if(UNSTACK_FETCH_DEMANGLER AND EXISTS "${demangler}")
  add_library(unstack_demangler STATIC "${demangler}")
  set_target_properties(unstack_demangler PROPERTIES LINKER_LANGUAGE C)
  target_link_libraries(unstack_core PUBLIC unstack_demangler)
  target_compile_definitions(unstack_core PUBLIC UNSTACK_LLVM_DEMANGLER)
elseif(APPLE)
  target_link_libraries(unstack_core PUBLIC c++abi)
else()
  # The runtime's own name, since the unversioned one comes only with g++.
  target_link_libraries(unstack_core PUBLIC $<IF:$<PLATFORM_ID:Linux>,-l:libstdc++.so.6,stdc++>)
endif()

find_path(IBERTY_HEADERS libiberty/demangle.h)
find_library(IBERTY_LIBRARY iberty)
if(UNSTACK_RUST AND IBERTY_HEADERS AND IBERTY_LIBRARY)
  target_include_directories(unstack_core SYSTEM PRIVATE "${IBERTY_HEADERS}")
  target_link_libraries(unstack_core PUBLIC "${IBERTY_LIBRARY}")
  target_compile_definitions(unstack_core PUBLIC UNSTACK_RUST_DEMANGLER)
endif()
