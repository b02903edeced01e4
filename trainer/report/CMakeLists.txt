trainer_add_library(report
  SOURCES chart.cpp event_file.cpp html.cpp outline.cpp page.cpp results.cpp results_page.cpp
  PUBLIC trainer_io)

trainer_embed("${CMAKE_CURRENT_BINARY_DIR}/include/trainer/report/style.h" kReportStyle "${CMAKE_CURRENT_SOURCE_DIR}"
  report.css)
target_include_directories(trainer_report PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/include")
