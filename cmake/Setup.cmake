# `pip install` doesn't pass through the Makefile, so it looks for system packages here, before
# CMake needs a compiler. Root gets them installed; anyone else is told the command, as pip can't
# show sudo's prompt.
if(SKBUILD)
  execute_process(COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/scripts/setup.sh --no-sudo build
    RESULT_VARIABLE failed ERROR_VARIABLE advice)
  if(failed)
    message(FATAL_ERROR "${advice}")
  endif()
endif()
