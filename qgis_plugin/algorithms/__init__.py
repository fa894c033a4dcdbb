"""One file for each algorithm: its parameters, its help, and the command that it builds."""

from .classify import Classify
from .demo import Demo
from .inpaint import Inpaint
from .lattice import Lattice
from .parse import Parse
from .place import Place
from .repeat import Repeat
from .setup import SetUp
from .symmetry import Symmetry
from .vectorize import Vectorize

ALGORITHMS = (SetUp, Demo, Parse, Place, Repeat, Inpaint, Classify, Symmetry, Lattice, Vectorize)
