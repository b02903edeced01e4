# A real browser, to open the report in.
name: trainer-browser
channels:
  - conda-forge
dependencies:
  - python=3.12
  - firefox
  - geckodriver
  - selenium=4
  - alsa-lib
  - fonts-conda-forge
  - gtk3
