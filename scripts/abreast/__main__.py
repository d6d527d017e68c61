import sys

from abreast.cli.main import main

sys.exit(main())
