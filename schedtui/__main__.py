import sys

from schedtui.cli import main

if __name__ == "__main__":
    sys.exit(main())
