"""One file for each algorithm: its parameters, its help, and the command that it builds."""

from .batch import Batch
from .classify import Classify
from .demo import Demo
from .editwall import EditWall
from .enrich import Enrich
from .evaluate import Evaluate
from .inpaint import Inpaint
from .lattice import Lattice
from .parse import Parse
from .place import Place
from .rectify import Rectify
from .repeat import Repeat
from .setup import SetUp
from .street import Street
from .symmetry import Symmetry
from .train import Train
from .vectorize import Vectorize
from .walls import Walls

ALGORITHMS = (
    SetUp, Demo, Rectify, Place, Parse, Repeat, Inpaint, Street, Batch, Walls, EditWall, Enrich,
    Train, Evaluate, Classify, Symmetry, Lattice, Vectorize,
)  # fmt: skip
