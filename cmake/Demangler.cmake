# Links the C++ and Rust demanglers into unstack_core.
#
# libstdc++ and libiberty fail on names that current clang emits, so LLVM's demangler is used where it can be had.
# scripts/setup fetches it into the source tree's build/, so that the sanitizer and lint builds share one download.
option(UNSTACK_FETCH_DEMANGLER "Use the C++ demangler of LLVM that scripts/setup fetches" ON)
option(UNSTACK_RUST "Demangle Rust names with libiberty (LGPL), if it is installed" ON)

set(demangler "${PROJECT_SOURCE_DIR}/build/demangler/${CMAKE_SYSTEM_PROCESSOR}.o")
find_program(APT_GET apt-get)
if(UNSTACK_FETCH_DEMANGLER AND APT_GET AND NOT CMAKE_CROSSCOMPILING AND NOT EXISTS "${demangler}")
  message(WARNING "Building without LLVM's demangler, so some of clang's names will stay mangled. "
                  "To fetch it, run `scripts/setup build` and configure again.")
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
