"""One job in a fresh interpreter, as on a cluster."""

import os
import sys

from bakeoff.execution.stages.runner import main
from bakeoff.processes import die_with_parent, leave, own_temporary_folder, use_one_thread

use_one_thread()
die_with_parent()
with own_temporary_folder():
    code = main(sys.argv[1:], terminal=os.dup(2))
leave(code)
