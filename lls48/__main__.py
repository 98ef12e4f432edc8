"""`python -m lls48`, which is how `torchrun -m lls48` starts the command line."""

from lls48.cli import main

main()
