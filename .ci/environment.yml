# The formatters and linters of `scripts/lint`.
name: trainer-lint
channels:
  - conda-forge
dependencies:
  - clang-tools=22
  - clang=22
  - shellcheck=0.11
  - ruff=0.16
  - mypy=2.3
