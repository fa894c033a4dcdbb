PYTHON ?= python3

# The plugin repository also wants EMAIL, REPOSITORY, TRACKER and HOMEPAGE:
#     make plugin EMAIL=... REPOSITORY=...
.PHONY: plugin
plugin:
	$(PYTHON) qgis_plugin/package.py dist/facade_toolbox.zip
