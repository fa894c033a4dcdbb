"""`python -m facade_gis` is the `facade-gis` command."""

import sys

from facade_gis.cli import main

sys.exit(main())
