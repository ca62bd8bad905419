# Name this file in the module's build-profile.json5: "externalNativeOptions": { "path": "..." }
cmake_minimum_required(VERSION 3.16)
project(shop C)

add_subdirectory(../../../capture unstack_capture)

add_library(shop SHARED stacks.c)
target_link_libraries(shop PRIVATE unstack::capture $<$<BOOL:${OHOS}>:ace_napi.z>)
