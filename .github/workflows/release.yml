name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  version:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - name: The tag must be the version of the package and of the plugin
        shell: python
        run: |
          import json, os, pathlib, sys, tomllib

          package = tomllib.loads(pathlib.Path("pyproject.toml").read_text())["project"]["version"]
          plugin = json.loads(pathlib.Path("claude-plugin/.claude-plugin/plugin.json").read_text())["version"]
          tag = os.environ["GITHUB_REF_NAME"]
          if not tag == f"v{package}" == f"v{plugin}":
              sys.exit(f"The tag is {tag}, the package {package} and the plugin {plugin}.")

  test:
    needs: version
    uses: ./.github/workflows/ci.yml

  # The only job that may publish runs none of the project's code.
  publish:
    needs: test
    runs-on: ubuntu-24.04
    environment: pypi
    permissions:
      id-token: write
    steps:
      - uses: actions/download-artifact@v8
        with:
          name: dist
          path: dist/
      - uses: pypa/gh-action-pypi-publish@release/v1
