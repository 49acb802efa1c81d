import sys

from scripts.bootstrap.environment import set_up
from scripts.bootstrap.machine import ROOT, Machine, SetupError

try:
    set_up(Machine(ROOT), purpose=sys.argv[1])
except SetupError as error:
    sys.exit(f"error: {error}")
except KeyboardInterrupt:
    print("\nStopped. Run it again to carry on.", file=sys.stderr)
    sys.exit(130)
