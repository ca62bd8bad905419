# Files as C strings within a program.
include_guard()

# Sets `variable` to the texts of the named files in `folder`, one after another. Editing one configures again.
function(read_joined variable folder)
  set(joined "")
  foreach(name ${ARGN})
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${folder}/${name})
    file(READ ${folder}/${name} text)
    string(APPEND joined "${text}")
  endforeach()
  set(${variable} "${joined}" PARENT_SCOPE)
endfunction()

# Gives the program `const unsigned char SYMBOL[]`, which holds the text and a NUL.
function(embed_text target symbol text)
  string(HEX "${text}" bytes)
  string(REGEX REPLACE "(..)" "0x\\1," bytes "${bytes}")
  set(source ${PROJECT_BINARY_DIR}/${symbol}.c)
  file(CONFIGURE OUTPUT ${source} CONTENT "const unsigned char @symbol@[] = {@bytes@0};\n" @ONLY)
  target_sources(${target} PRIVATE ${source})
endfunction()

function(embed_files target symbol folder)
  read_joined(text ${folder} ${ARGN})
  embed_text(${target} ${symbol} "${text}")
endfunction()
