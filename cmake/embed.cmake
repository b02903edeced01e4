# trainer_embed(HEADER CONSTANT FOLDER FILE...) writes a header whose array CONSTANT has each file's name and text.
function(trainer_embed header constant folder)
  set(entries "")
  foreach(name IN LISTS ARGN)
    file(READ "${folder}/${name}" text)
    string(APPEND entries "    {\"${name}\", R\"embedded(${text})embedded\"},\n")
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${folder}/${name}")
  endforeach()
  file(CONFIGURE OUTPUT "${header}" @ONLY CONTENT [[
#pragma once
#include <array>
#include <string_view>
#include <utility>
namespace trainer {
inline constexpr auto @constant@ = std::to_array<std::pair<std::string_view, std::string_view>>({
@entries@});
}
]])
endfunction()
