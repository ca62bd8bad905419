# One program for each file in targets/. With UNSTACK_FUZZ it is a libFuzzer program; without, it replays finds/.

# The code of every program, as an archive from which each target takes only what it calls.
set(programs unstack_core unstack unstack-run unstack-bootimg unstack-serve)
add_library(fuzz_subjects STATIC support.c)
foreach(program ${programs})
  target_sources(fuzz_subjects PRIVATE $<TARGET_OBJECTS:${program}>)
endforeach()
add_dependencies(fuzz_subjects ${programs})
target_include_directories(fuzz_subjects PUBLIC . .. ../include ../src)
target_link_libraries(fuzz_subjects PUBLIC $<TARGET_PROPERTY:unstack_core,INTERFACE_LINK_LIBRARIES> PkgConfig::BOOTIMG
                                           PkgConfig::SERVE ${RETRACE_LINK_LIBRARIES} m)
# support.c tells why.
target_link_options(fuzz_subjects PUBLIC LINKER:--wrap,file_map,--wrap,file_unmap,--wrap,file_release_pages)

file(GLOB targets CONFIGURE_DEPENDS targets/*.c)
foreach(source ${targets})
  get_filename_component(name ${source} NAME_WE)
  add_executable(fuzz_${name} ${source})
  target_link_libraries(fuzz_${name} PRIVATE fuzz_subjects unstack_unwind)
  if(UNSTACK_FUZZ)
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer -fuse-ld=lld)
  else()
    target_sources(fuzz_${name} PRIVATE replay.c)
    # Every target gets every find: what broke one parser is a fair question for the others.
    file(GLOB finds CONFIGURE_DEPENDS finds/*/*)
    add_test(NAME replay_${name} COMMAND fuzz_${name} ${finds})
    set_tests_properties(replay_${name} PROPERTIES TIMEOUT 120)
  endif()
endforeach()
