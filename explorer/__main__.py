"""`python -m explorer` is the `decision-explorer` command."""

import sys

from explorer.cli import main

sys.exit(main())
