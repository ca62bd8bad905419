include(${CMAKE_CURRENT_LIST_DIR}/Embed.cmake)

# Joins src/profile/views/page/ into one HTML text, and gives it to the program as the C string `trace_page`.
function(embed_trace_page target)
  set(folder ${PROJECT_SOURCE_DIR}/src/profile/views/page)
  read_joined(script ${folder} model.js painter.js chart.js controls.js table.js main.js)
  read_joined(style ${folder} page.css)
  read_joined(page ${folder} page.html)
  string(CONFIGURE "${page}" page @ONLY)
  embed_text(${target} trace_page "${page}")
endfunction()
