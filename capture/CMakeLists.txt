# The device library. It builds alone: add_subdirectory() this folder and link unstack::capture.
cmake_minimum_required(VERSION 3.16)
project(unstack_capture VERSION 0.1.0 LANGUAGES C)

string(COMPARE EQUAL "${CMAKE_SOURCE_DIR}" "${CMAKE_CURRENT_SOURCE_DIR}" is_top_level)
option(UNSTACK_CAPTURE_SHARED "Build libunstack_capture as a shared library" OFF)
option(UNSTACK_CAPTURE_INSTALL "Add the rules that install it" ${is_top_level})

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.c unwind/*.c)

# The NDK's jni.h is on the compiler's own path. HarmonyOS has no Java.
if(NOT ANDROID AND NOT OHOS)
  find_path(UNSTACK_JNI_INCLUDE jni.h HINTS "$ENV{JAVA_HOME}/include" PATHS /usr/lib/jvm/default-java/include)
endif()
if(NOT ANDROID AND NOT UNSTACK_JNI_INCLUDE)
  list(FILTER sources EXCLUDE REGEX "/java\\.c$")
endif()

if(UNSTACK_CAPTURE_SHARED)
  add_library(unstack_capture SHARED ${sources})
  target_compile_definitions(unstack_capture PRIVATE "UNSTACK_CAPTURE_API=__attribute__((visibility(\"default\")))")
  # Bound at load, since binding inside a handler could wait for the loader. Never unloaded, since handlers point into it.
  target_link_options(unstack_capture PRIVATE LINKER:-z,now,-z,nodelete,--exclude-libs,ALL
                      "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map")
else()
  add_library(unstack_capture STATIC ${sources})
  target_link_options(unstack_capture INTERFACE LINKER:-z,now)
endif()
add_library(unstack::capture ALIAS unstack_capture)

set_target_properties(unstack_capture PROPERTIES C_STANDARD 11 C_VISIBILITY_PRESET hidden POSITION_INDEPENDENT_CODE ON
                      EXPORT_NAME capture INTERPROCEDURAL_OPTIMIZATION OFF)
target_include_directories(unstack_capture PRIVATE . src PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
                           $<INSTALL_INTERFACE:include>)
if(UNSTACK_JNI_INCLUDE)
  target_include_directories(unstack_capture SYSTEM PUBLIC $<BUILD_INTERFACE:${UNSTACK_JNI_INCLUDE}>
                             $<BUILD_INTERFACE:${UNSTACK_JNI_INCLUDE}/linux>)
endif()
target_compile_definitions(unstack_capture PRIVATE _GNU_SOURCE UNWIND_NATIVE_ONLY)
target_compile_options(unstack_capture PRIVATE -fno-omit-frame-pointer)
# The crash handler's time goes to system calls, so its code is kept small.
set(crash_sources ${sources})
list(FILTER crash_sources INCLUDE REGEX "/src/(crash|handler/[a-z_]+|report/(abort_message|crash_file|exception|heading|tombstone))\\.c$")
set_source_files_properties(${crash_sources} PROPERTIES COMPILE_OPTIONS $<$<NOT:$<CONFIG:Debug>>:-Os>)

# What the code that links us needs too: tables, which C on 32-bit arm lacks by default, their index, and 16 KB pages.
target_compile_options(unstack_capture PUBLIC $<$<COMPILE_LANGUAGE:C,CXX>:-fasynchronous-unwind-tables>)
target_link_options(unstack_capture PUBLIC LINKER:--eh-frame-hdr,-z,max-page-size=16384)
if(NOT ANDROID AND NOT OHOS)
  target_link_libraries(unstack_capture PUBLIC -pthread ${CMAKE_DL_LIBS})
endif()

if(UNSTACK_CAPTURE_INSTALL)
  include(GNUInstallDirs)
  include(CMakePackageConfigHelpers)
  set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/unstack_capture)
  install(TARGETS unstack_capture EXPORT unstack_capture)
  install(DIRECTORY include/ TYPE INCLUDE)
  install(EXPORT unstack_capture NAMESPACE unstack:: FILE unstack_captureConfig.cmake DESTINATION ${package_folder})
  write_basic_package_version_file(unstack_captureConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/unstack_captureConfigVersion.cmake DESTINATION ${package_folder})
endif()
